"""The plugins' language servers. The bridge knows only `servers`; pygls is imported with the first matching file."""
