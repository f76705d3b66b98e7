from edge_classify.cli.main import main

if __name__ == "__main__":
    main(prog_name="edge-classify")
