"""Git: refs and packs over HTTP, SSH or a local repository. Nothing is checked out, so no hook or filter runs."""
