# Functions and settings for the scripts in this directory, which source it in the repository root.

# The tests start hundreds of processes, which would each compile the same modules again.
unset PYTHONDONTWRITEBYTECODE
# Most installed modules are never imported, so bytecode is written on first import.
export PIP_COMPILE=false

temporary_directory=$(mktemp -d)
trap 'rm -rf "$temporary_directory"' EXIT

install_debian_packages() {
    if ! dpkg --status "$@" > /dev/null 2>&1; then
        apt-get update --quiet
        DEBIAN_FRONTEND=noninteractive apt-get install --quiet --yes --no-install-recommends "$@"
    fi
}

# Prints the directory whose `python3` is Python $1: an installed one, or else conda-forge's.
find_python_directory() {
    local version=$1 prefix=$temporary_directory/python$1
    local code='import os, sys; print(os.path.realpath(sys.executable))' executable
    if executable=$(PYENV_VERSION=$version "python$version" -c "$code" 2> /dev/null); then
        mkdir -p "$prefix/bin"
        # Not a symlink, which a virtual environment would point to after it is deleted.
        printf '#!/bin/sh\nexec "%s" "$@"\n' "$executable" > "$prefix/bin/python3"
        chmod +x "$prefix/bin/python3"
    else
        micromamba create --quiet --yes --prefix "$prefix" --channel conda-forge \
            "python=$version" >&2 || return
    fi
    echo "$prefix/bin"
}
