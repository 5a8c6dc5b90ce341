#!/usr/bin/env python3
from judgeweb.cli import main

if __name__ == "__main__":
    main()
