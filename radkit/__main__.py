"""`python -m radkit` is the `radkit` command."""

from radkit.cli import main

if __name__ == "__main__":
    main()
