# shellcheck shell=bash
# What the scripts share. Source it.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/clnn

say() { printf '==> %s\n' "$*" >&2; }

die() {
  printf '%s: %s\n' "${0##*/}" "$*" >&2
  exit 1
}

has() { command -v "$1" >/dev/null; }

# A short name for a file's content, so that what is made from it is made again when it changes.
digest() { cat "$@" | sha256sum | cut -c1-12; }

# run_checks 'NAME...' [CHOSEN...]: calls check_NAME for each that is chosen, or else for all.
run_checks() {
  local names=$1 check chosen=("${@:2}")
  (($# > 1)) || read -ra chosen <<<"$names"
  for check in "${chosen[@]}"; do
    has "check_$check" || die "there is no check named '$check'. Choose from: $names"
    say "Checking: $check"
    "check_$check"
  done
}

apt_as_root() {
  local sudo=()
  if ((EUID != 0)); then
    has sudo || die "this needs root or sudo. As root, run: apt-get $*"
    sudo=(sudo)
  fi
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 "$@" >&2
}

# install_packages NAME...: installs the Debian packages that are missing. Elsewhere it names them.
install_packages() {
  if ! has apt-get; then
    say "This is not Debian or Ubuntu. Install your system's equivalents of: $*"
    return
  fi
  local name missing=()
  for name; do
    [[ $(dpkg-query -W -f '${db:Status-Status} ' "$name" 2>/dev/null) =~ (^| )installed ]] ||
      missing+=("$name")
  done
  ((${#missing[@]} > 0)) || return 0
  say "Installing ${missing[*]}"
  # One unreachable third-party source fails the update, and rarely matters to the installation.
  apt_as_root update || true
  apt_as_root install -y --no-install-recommends "${missing[@]}"
}

# use_python_environment NAME REQUIREMENTS [VENV_OPTION...]: makes a private environment once, and
# sets `python_bin` to its folder of programs.
use_python_environment() {
  local folder
  folder=$cache/python/$1-$({ cat "$2"; python3 --version; } | digest)
  python_bin=$folder/bin
  [[ ! -e $folder/complete ]] || return 0
  install_packages python3-venv ca-certificates
  say "Making a private Python environment in $folder"
  python3 -m venv --clear "${@:3}" "$folder"
  "$python_bin/pip" install --quiet --no-compile --requirement "$2" >&2
  touch "$folder/complete"
}

# install_conda_environment NAME FOLDER: installs scripts/conda/NAME.yml, unless the folder has it.
install_conda_environment() {
  [[ ! -s $2/conda-meta/history ]] || return 0
  has micromamba || die "micromamba is needed to install conda-forge's packages"
  say "Installing scripts/conda/$1.yml into $2"
  micromamba create --yes --quiet --prefix "$2" --file "$root/scripts/conda/$1.yml" >&2
}

# meson_build FOLDER [MESON_OPTION...]: configures and compiles. A new folder leaves out the tests
# unless an option asks for them; an old one keeps its options. `target` may name a part to build.
meson_build() {
  local folder=$1
  shift
  if [[ ! -e $folder/build.ninja ]]; then
    meson setup "$folder" "$root" -Dtests=false "$@"
  elif (($# > 0)); then
    meson setup --reconfigure "$folder" "$root" "$@"
  fi
  # Ninja's default, two jobs more than there are cores, runs small boards out of memory.
  meson compile -C "$folder" -j "$(nproc)" ${target:+"$target"}
}
