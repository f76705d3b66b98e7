# shellcheck shell=bash
# Shared by the checks: Debian Bookworm trees, built once from this machine's own package source.

debian_mirror() {
    # shellcheck disable=SC2016  # apt expands this, not the shell.
    apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | head -n 1
}

# debian_tree FOLDER [DEBOOTSTRAP OPTION]...
debian_tree() {
    local folder=$1
    shift
    [ -e "$folder.complete" ] && return
    rm -rf --one-file-system "$folder"
    debootstrap --variant=minbase "$@" bookworm "$folder" "$(debian_mirror)"
    touch "$folder.complete"
}
