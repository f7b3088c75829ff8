"""Front ends: each consumes the event stream and answers approvals."""
