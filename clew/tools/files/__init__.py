"""The tools of `tools.files` and `tools.shell`."""
