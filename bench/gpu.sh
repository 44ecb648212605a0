#!/usr/bin/env bash
# Builds for this machine's GPU, then tests and times the package on it, stage by stage.
set -uo pipefail

usage() {
  cat <<'END'
usage: bench/gpu.sh [OPTION...] [STAGE...]

`check` and `build` always run first. Then the named stages run, or else all of these:
  kernels       the operators' tests
  agents        each agent's values beside those on the CPU
  training      training on recorded steps, whose losses must fall
  memcheck      the kernels under compute-sanitizer, for bad addresses
  kernel-speed  the kernels beside plain Torch
  model-speed   updates, searches, moves and plans beside plain Torch
  resuming      short runs that change device at their checkpoints
  racecheck     the kernels under compute-sanitizer, for races in shared memory
  synccheck     the same, for wrong use of barriers

  --out FOLDER      for summary.txt, log.txt and speed.json (build/gpu-results)
  --build FOLDER    where builds are kept for later calls (build/gpu)
  --limit SECONDS   a stage is stopped after so long (450)
  --quick           a tiny model in training; one shape, one round and no torch.compile in timings
  --device cpu      try the stages with no GPU
  --architecture N  build for sm_N, whatever GPU is here
  --installed       use the installed ootd._C, and build nothing

PYTHON names the interpreter. The status is 0 only if every stage passed.
END
}

ALL_STAGES=(kernels agents training memcheck kernel-speed model-speed resuming racecheck synccheck)

stage_check() {
  local needs=(--device "$device")
  [[ $installed ]] || needs+=(--build)
  [[ $installed || $device$architecture == cpu ]] || needs+=(--nvcc)
  "$python" "$root/bench/gpu_needs.py" "${needs[@]}"
}

stage_build() {
  [[ $installed ]] || compile
  "$python" - "$device" "${installed:-$builds/module}" <<'END'
import sys
from pathlib import Path

from ootd import ops
from ootd.native import _C
from ootd.ops.devices import usable_device

device, folder = sys.argv[1:]
print(_C.__file__, ops.build_info(), sep="\n")
if folder != "installed" and Path(folder).resolve() not in Path(_C.__file__).resolve().parents:
    sys.exit("That module hides the one that was just built. Remove it.")
usable_device(device)
END
}

# A build is known by its sources' content, since a copy of the checkout has new dates.
compile() {
  local target=$architecture flags=(-DOOTD_CUDA=OFF) identity folder
  if [[ $device == cuda && ! $target ]]; then
    target=$("$python" -c 'import torch; print(*torch.cuda.get_device_capability(), sep="")')
  fi
  if [[ $target ]]; then
    flags=(-DOOTD_CUDA=ON "-DCMAKE_CUDA_ARCHITECTURES=$target-real" -DCMAKE_CUDA_FLAGS=-lineinfo)
  fi
  identity=$(
    cd "$root" || exit
    find csrc cmake CMakeLists.txt -type f -exec cksum {} + | sort
    echo "$root $python ${flags[*]} ${CXX:-} ${CUDACXX:-}"
  )
  folder=$builds/${target:-cpu}-$(cksum <<<"$identity" | cut -d ' ' -f 1)
  if [[ -f $folder/finished ]]; then
    echo "Reusing $folder"
  else
    if [[ ! -d $folder ]] && command -v ninja >/dev/null; then flags+=(-G Ninja); fi
    env -u OOTD_CUDA cmake -S "$root" -B "$folder" "${flags[@]}" -DPython_EXECUTABLE="$python" \
      -Dpybind11_DIR="$("$python" -m pybind11 --cmakedir)"
    cmake --build "$folder" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}"
    cmake --install "$folder" --prefix "$folder/module"
    touch "$folder/finished"
  fi
  ln -sfn "$folder/module" "$builds/module"
}

# Runs the tests at a path whose names match. Further arguments are a program to run them under.
tests() {
  export PYTHONPATH=$PYTHONPATH:$root/python_tests # an older pytest loads plugins before its paths
  "${@:3}" "$python" -m pytest -v --tb=short -p no:cacheprovider -p strict_tests \
    "$root/python_tests/$1" -k "$2"
}

# Torch's cache would hide an overrun inside one of its large blocks. Graph capture needs the cache,
# so its tests are left out. Importing Torch can outlast the sanitizer's usual wait for a program.
sanitized() {
  export PYTORCH_NO_CUDA_MEMORY_CACHING=1
  tests ops "($kernel_tests) and (float64 or test_a_bad)" compute-sanitizer --tool "$1" \
    --error-exitcode 1 --launch-timeout 0 --report-api-errors no --kernel-name kns=ootd
}

timings() {
  local brief=()
  [[ ! $quick ]] || brief=(run --seconds 0 --rounds 1 --no-compile)
  "$python" "$root/bench/run.py" --device "$device" --json "$out/speed.json" --merge \
    --only "$1" "${brief[@]}"
}

stage_kernels() { tests ops "$kernel_tests"; }
stage_agents() { tests agent/test_agents_on_gpu.py "same_values and $agent_tests"; }
stage_resuming() { tests agent/test_agents_on_gpu.py "checkpoints and $agent_tests"; }
stage_memcheck() { sanitized memcheck; }
stage_racecheck() { sanitized racecheck; }
stage_synccheck() { sanitized synccheck; }
stage_kernel-speed() { timings kernels; }
stage_model-speed() { timings model; }

stage_training() {
  local brief=()
  [[ ! $quick ]] || brief=(--preset smoke --updates 30)
  "$python" "$root/bench/train_recorded.py" --device "$device" "${brief[@]}"
}

note() { printf '%-13s %s\n' "$1" "$2" | tee -a "$out/summary.txt" "$out/log.txt"; }

# In a new shell, which `timeout` can stop with all that it started. It runs in the background so
# that this shell can pass a signal on to it.
run_stage() {
  local began=$SECONDS status outcome log logger
  note "$1" started
  exec {log}> >(tee -a "$out/log.txt")
  logger=$!
  timeout --kill-after 10 "$limit" bash -euo pipefail -c "$definitions; stage_$1" \
    </dev/null >&"$log" 2>&1 &
  running=$!
  exec {log}>&-
  wait "$running"
  status=$?
  kill -KILL -- "-$running" 2>/dev/null # anything that outlived its stage would hold the GPU
  running=
  wait "$logger"
  case $status in
    0) outcome=passed ;;
    124) outcome="FAILED: stopped at the time limit" ;;
    *) outcome="FAILED with status $status" ;;
  esac
  note "$1" "$outcome, $((SECONDS - began)) s"
  return "$status"
}

interrupted() {
  [[ ! $running ]] || { kill "$running" && wait "$running"; }
  note "$stage" "FAILED: interrupted"
  exit 130
}

refuse() {
  echo "$1 See bench/gpu.sh --help." >&2
  exit 2
}

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
out=$root/build/gpu-results builds=$root/build/gpu limit=450 device=cuda
architecture='' installed='' quick='' running='' stages=()
while (($#)); do
  case $1 in
    --out | --build | --limit | --device | --architecture) [[ ${2:-} ]] || refuse "$1 needs a value." ;;&
    --out) out=$2 && shift ;;
    --build) builds=$2 && shift ;;
    --limit) limit=$2 && shift ;;
    --device) device=$2 && shift ;;
    --architecture) architecture=$2 && shift ;;
    --installed) installed=installed ;;
    --quick) quick=quick ;;
    -h | --help) usage && exit ;;
    *)
      [[ " check build ${ALL_STAGES[*]} " == *" $1 "* ]] || refuse "$1 is no stage or option."
      stages+=("$1")
      ;;
  esac
  shift
done
[[ $device == cpu || $device == cuda ]] || refuse "--device is cpu or cuda."
[[ $limit =~ ^[1-9][0-9]*$ ]] || refuse "--limit is a number of seconds."
[[ $architecture =~ ^([0-9]+[a-z]?)?$ ]] || refuse "--architecture is a number such as 90."
python=$(command -v "${PYTHON:-python3}") || refuse "${PYTHON:-python3} was not found."
[[ $builds == /* ]] || builds=$PWD/$builds
mkdir -p "$out" || exit

((${#stages[@]})) || stages=("${ALL_STAGES[@]}")
order=(check build)
for stage in "${stages[@]}"; do
  [[ " ${order[*]} " == *" $stage "* ]] || order+=("$stage")
done
[[ ${stages[*]} != check ]] || order=(check)

if [[ $device == cuda ]]; then
  kernel_tests="(cuda or test_ops_on_gpu) and not second_gpu" agent_tests=cuda
else
  kernel_tests=baseline agent_tests="not cuda" # `baseline` is the instruction set of every CPU
fi

# The module stays out of the checkout, where it would hide later installs. The package finds it
# along the path.
search_path=$root
[[ $installed ]] || search_path+=:$builds/module
export PYTHONPATH=$search_path${PYTHONPATH:+:$PYTHONPATH}
PATH+=:$(dirname "$python"):${CUDA_HOME:-/usr/local/cuda}/bin
export PYTHONUNBUFFERED=1 PYTEST_DISABLE_PLUGIN_AUTOLOAD=1
definitions=$(
  declare -p root out builds python device architecture installed quick kernel_tests agent_tests
  declare -f
)

trap interrupted INT TERM HUP
note "$(date -u +%FT%TZ)" "on $device${quick:+, quick}"
failed=() blocker=
for stage in "${order[@]}"; do
  if [[ $blocker ]]; then
    note "$stage" "not run: it needs $blocker"
  elif ! run_stage "$stage"; then
    failed+=("$stage")
    [[ $stage != check && $stage != build ]] || blocker=$stage
  fi
done
((${#failed[@]} == 0)) || { echo "Failed: ${failed[*]}. See $out/log.txt." >&2 && exit 1; }
