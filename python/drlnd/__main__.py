from drlnd.command_line import program

raise SystemExit(program())
