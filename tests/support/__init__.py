"""What the tests share: running the command, writing its input and reading its output."""
