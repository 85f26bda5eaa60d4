from fdidx.cli.main import main

main(prog_name="fdidx")
