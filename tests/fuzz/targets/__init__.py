"""Checks that take their input from `Choices`, shared by the seeded tests and by atheris.

None opens a socket or starts a process.
"""

from targets import arguments, catalogs, documents, folders, git, messages, packages, permissions, texts, trees

TARGETS = {
    check.__name__: check
    for check in (
        *(texts.specs, texts.address, texts.frontmatter, texts.npmrc, texts.tags_and_ranges),
        *(git.git_protocol, git.git_pack, arguments.argument_expansion),
        *(trees.tree_writer, trees.link_walker, trees.zip_reader, trees.tar_reader, trees.snapshot_reader),
        *(documents.inventory, documents.catalog, documents.project_file, documents.lock_file),
        *(packages.npm_lockfile, packages.pin_line, packages.package_tarball),
        *(permissions.permission_rule, permissions.shell_command, folders.settings_file, folders.instruction_file),
        *(messages.stream_json, messages.headless_arguments, messages.hook_answer, messages.hook_log),
        *(messages.channel_message, catalogs.pin_editing, catalogs.baseline, catalogs.search_query),
    )
}
