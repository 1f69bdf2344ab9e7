import sys

from benchmarks.data.command import main

sys.exit(main())
