# Sourced by the other scripts: makes .venv with Torch in it, and activates that.
# PYTHON names the interpreter that makes it. TORCH replaces the version of Torch that we test with.
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

[[ -x $root/.venv/bin/pip ]] || "${PYTHON:-python3}" -m venv "$root/.venv"
source "$root/.venv/bin/activate"

sources=$(cd "$root" && find csrc cmake CMakeLists.txt pyproject.toml -type f -exec cksum {} + | sort)
is_installed() { [[ -f $root/.venv/installed && $(<"$root/.venv/installed") == "$sources" ]]; }
is_installed || python -m pip install "${TORCH:-torch==2.13.0}"
