"""Write model replies briefly."""

import itertools

_numbers = itertools.count(1)


def command(name, *arguments, **options):
    words = [quote(a) for a in arguments] + [f"{key}={quote(value)}" for key, value in options.items()]
    return f"<command>[CMD:{name}({', '.join(words)})]</command>\n"


def quote(value):
    if isinstance(value, str):
        return '"' + value.replace("\\", "\\\\").replace('"', '\\"') + '"'
    return str(value).lower()


def with_blocks(name, path, *texts, **options):
    numbers = [next(_numbers) for _ in texts]
    blocks = "".join(f"<code {n}>\n{text}</code {n}>\n" for n, text in zip(numbers, texts, strict=True))
    return blocks + command(name, path, *(f"<code {n}>" for n in numbers), **options)


def read(path, *where):
    return command("READ_FILE", path, *where)


def write(path, text):
    return with_blocks("WRITE_FILE", path, text)


def edit(path, old, new, **options):
    return with_blocks("EDIT_FILE", path, old, new, **options)


def run(line, **options):
    return command("TERMINAL_COMMAND", line, **options)


def finish(answer="Done."):
    return f"<output>{answer}</output>\n<command>[CMD:FINISH]</command>"
