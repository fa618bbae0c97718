# Sourced by the other scripts. Works from the repository root, in a virtual environment there.

cd "$(dirname "${BASH_SOURCE[0]}")/.."
venv=${VENV:-.venv}

# Installs the package for development, with the extras in $1 if any.
install_package() {
    [[ -x $venv/bin/python ]] || "${PYTHON:-python3}" -m venv "$venv"
    PATH=$PWD/$venv/bin:$PATH
    python -m pip install --quiet --disable-pip-version-check --editable ".${1:+[$1]}"
}

# Installs conda-forge's packages $2... into the folder $1, unless it exists.
conda_install() {
    local conda
    conda=$(command -v micromamba || command -v mamba || command -v conda) || return
    [[ -d $1 ]] || "$conda" create --yes --quiet --prefix "$PWD/$1" --channel conda-forge "${@:2}"
}

# Installs conda-forge's build of Mesa's software Vulkan driver, and selects it.
use_conda_lavapipe() {
    local prefix=$PWD/.venv-lavapipe
    conda_install .venv-lavapipe mesa-lavapipe libvulkan-loader || return
    VK_ICD_FILENAMES=$(echo "$prefix"/share/vulkan/icd.d/lvp_icd*.json)
    # Only the loader goes on the search path: the folder's other libraries would hide the system's.
    mkdir -p "$prefix/loader"
    ln -sf "$prefix/lib/libvulkan.so.1" "$prefix/loader/"
    export VK_ICD_FILENAMES LD_LIBRARY_PATH=$prefix/loader${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
}

apt_get() {
    if ((EUID == 0)); then apt-get -qq "$@"; else sudo apt-get -qq "$@"; fi >/dev/null
}

use_debian_lavapipe() {
    command -v apt-get >/dev/null || return
    apt_get update && apt_get install --yes mesa-vulkan-drivers libvulkan1
}

# Unpacks SwiftShader, Chromium's software Vulkan driver, from Debian's package, and selects it.
use_swiftshader() {
    local prefix=$PWD/.venv-swiftshader
    if [[ ! -d $prefix/usr ]]; then
        mkdir -p "$prefix"
        apt_get update
        (cd "$prefix" && apt-get -qq download chromium-common)
        dpkg-deb --fsys-tarfile "$prefix"/*.deb | tar -x -C "$prefix" --wildcards '*swiftshader*'
        rm "$prefix"/*.deb
    fi
    export VK_ICD_FILENAMES=$prefix/usr/lib/chromium/vk_swiftshader_icd.json
}

# Installs clang, and builds naga's translator and the runner of workgroups in .venv-metal.
install_metal_tools() {
    local support=scripts/metal_support
    command -v clang >/dev/null || { apt_get update && apt_get install --yes clang; }
    if ! command -v cargo >/dev/null; then
        conda_install .venv-rust rust
        PATH=$PATH:$PWD/.venv-rust/bin
    fi
    cargo build --quiet --release --locked \
        --manifest-path $support/translate/Cargo.toml --target-dir .venv-metal/cargo
    [[ .venv-metal/workgroups.so -nt $support/workgroups.c ]] ||
        clang -O2 -shared -fPIC $support/workgroups.c -o .venv-metal/workgroups.so
}

# Installs Dawn, which brings Tint and Microsoft's two HLSL compilers, into .venv-dawn.
install_dawn() {
    [[ -d .venv-dawn/node_modules/webgpu ]] ||
        npm install --silent --ignore-scripts --prefix .venv-dawn webgpu
}
