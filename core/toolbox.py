"""The tools of one workspace, built once."""

from config.settings import Settings
from tools.file_reader import FileReader
from tools.file_writer import FileWriter
from tools.jobs import Jobs
from tools.mcp_servers import McpServers
from tools.project_files import ProjectFiles
from tools.search import Search
from tools.terminal_executor import TerminalExecutor
from tools.workspace import Workspace


class Toolbox:
    def __init__(self, settings: Settings, workspace: Workspace) -> None:
        self.workspace = workspace
        self.files = ProjectFiles(workspace)
        self.reader = FileReader(self.files)
        self.writer = FileWriter(self.files, self.reader)
        self.search = Search(self.files)
        self.terminal = TerminalExecutor(settings, workspace)
        self.jobs = Jobs(self.terminal)
        self.mcp = McpServers(settings)

    async def close(self) -> None:
        await self.jobs.close()
        await self.terminal.close()
        await self.mcp.close()
        self.search.close()
