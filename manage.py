#!/usr/bin/env python
from formation.cli import main

if __name__ == "__main__":
    main()
