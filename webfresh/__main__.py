from webfresh.cli import command

command()
