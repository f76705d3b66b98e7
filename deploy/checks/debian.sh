# shellcheck shell=bash
# Shared by the checks: Debian Bookworm trees and wheels, from the package sources of this machine.

SOURCE=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")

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

# wheel_folder FOLDER EXTRAS [PIP OPTION]...: this source's wheel, and all that it needs.
wheel_folder() {
    local folder=$1 extras=$2
    shift 2
    rm -f "$folder"/edge_classify-*.whl
    python3 -m pip wheel --quiet --no-deps --wheel-dir "$folder" "$SOURCE"
    python3 -m pip download --quiet --only-binary :all: --python-version 3.11 --dest "$folder" \
        "$@" "$(echo "$folder"/edge_classify-*.whl)$extras"
}
