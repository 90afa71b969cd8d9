# What .ci/run and .ci/platforms share. They source it from the top of the checkout.

if ! command -v micromamba >/dev/null; then
    echo "CI needs micromamba on the PATH, to install hipRTC and other Pythons" >&2
    exit 1
fi

# Compiling every module would be most of pip's work; Python compiles the few that get imported.
export PIP_COMPILE=0
unset PYTHONDONTWRITEBYTECODE

install_debian() {
    local package missing=() as_root=(env DEBIAN_FRONTEND=noninteractive)
    for package; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    ((EUID == 0)) || as_root=(sudo "${as_root[@]}")
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" apt-get install -qq --no-install-recommends "${missing[@]}"
}

# Takes the folder's name under .cache, and then micromamba's arguments.
install_conda() {
    local folder=$PWD/.cache/$1
    shift
    [[ ! -e $folder/complete ]] || return 0
    rm -rf "$folder"
    micromamba create -q -y -p "$folder" --override-channels -c conda-forge "$@"
    touch "$folder/complete"
}

copy_sources() {
    git ls-files -z --cached --others --exclude-standard |
        tar -c --null --files-from - --ignore-failed-read | tar -x -C "$1"
}

failed=()
step() {
    local name=$1 start=$SECONDS
    shift
    echo "== $name"
    "$@" || failed+=("$name")
    echo "== $name took $((SECONDS - start)) s"
}

report() {
    if ((${#failed[@]})); then
        printf 'FAILED: %s\n' "${failed[@]}"
        exit 1
    fi
    echo "All passed in $SECONDS s"
}
