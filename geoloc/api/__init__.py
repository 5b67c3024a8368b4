"""The public functions, one module for each command. They join the parts of the package."""
