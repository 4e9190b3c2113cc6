"""The built-in environments, one a file. Importing `dpbandit` registers their ids."""
