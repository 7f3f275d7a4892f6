#!/bin/bash
# Start Ray on every node of a Slurm job, run a command on the first node, and exit with its status.
# Activate crmt's environment, on a file system that all nodes share, and then:
#
#   sbatch --nodes=4 --mem=64G cluster/slurm.sh crmt batch shards -o out --model M --address auto
#
# --mem-per-cpu works too. With neither, a node has the site's default.
#
# For CPU, high-memory and GPU nodes in one cluster, ask for a heterogeneous job:
#
#   sbatch --partition=cpu --nodes=4 --mem=64G \
#        : --partition=highmem --cpus-per-task=16 --mem=256G \
#        : --partition=gpu --cpus-per-task=8 --mem=64G --gres=gpu:1 \
#        cluster/slurm.sh COMMAND...
#
#SBATCH --job-name=crmt
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=16
#SBATCH --time=12:00:00
#SBATCH --no-kill
set -euo pipefail

# Becomes one Ray node, of the size that Slurm granted: Ray itself would count the whole machine.
ray_node() {
    local bytes=$((${SLURM_MEM_PER_NODE:-$((${SLURM_MEM_PER_CPU:-0} * SLURM_CPUS_ON_NODE))} << 20))
    # None means the whole node's, which Ray finds by itself.
    ((bytes == 0)) || set -- --memory=$((bytes * 8 / 10)) --object-store-memory=$((bytes / 10)) "$@"
    exec ray start --block --disable-usage-stats \
        --num-cpus="$SLURM_CPUS_ON_NODE" --num-gpus="${SLURM_GPUS_ON_NODE:-0}" \
        --min-worker-port=0 --max-worker-port=0 --dashboard-agent-listen-port=0 "$@"
}
export -f ray_node

wait_for_nodes() {
    python - "$1" <<'PYTHON'
import sys, time
import ray
from crmt import CrmtError
from crmt.distributed.runtime import connect

wanted, deadline, problem = int(sys.argv[1]), time.monotonic() + 300, ""
while time.monotonic() < deadline:
    try:
        with connect("auto"):
            joined = sum(node["Alive"] for node in ray.nodes())
        if joined >= wanted:
            sys.exit()
        problem = f"{joined} of {wanted} nodes joined"
    except CrmtError as error:
        problem = str(error)
    time.sleep(2)
sys.exit(f"Ray did not start in five minutes: {problem}")
PYTHON
}

stop() {
    # By process id: `ray stop` would also end the user's other jobs on these nodes.
    jobs -p | xargs --no-run-if-empty kill 2>/dev/null || true
    wait
    rm -rf "$temp"
}

if [[ $# -eq 0 || -z ${SLURM_JOB_ID:-} ]]; then
    echo "usage: sbatch [OPTIONS] cluster/slurm.sh COMMAND..." >&2
    exit 2
fi

# A token, a port and a folder of this job's own, since nodes may be shared.
RAY_AUTH_TOKEN=$(python -c 'import secrets; print(secrets.token_hex(32))')
port=$((20000 + SLURM_JOB_ID % 10000))
temp=/tmp/crmt-$SLURM_JOB_ID
export RAY_AUTH_MODE=token RAY_AUTH_TOKEN
trap stop EXIT

ray_node --head --port="$port" --include-dashboard=false --temp-dir="$temp" &
RAY_ADDRESS=$(hostname):$port
export RAY_ADDRESS
wait_for_nodes 1

total=1
for ((group = 0; group < ${SLURM_HET_SIZE:-1}; group++)); do
    suffix=${SLURM_HET_SIZE:+_HET_GROUP_$group}
    node_list=SLURM_JOB_NODELIST$suffix
    cpus=SLURM_CPUS_PER_TASK$suffix
    # A step would otherwise inherit the first node's memory and GPUs.
    own=(--unset=SLURM_GPUS_ON_NODE --unset=SLURM_MEM_PER_NODE --unset=SLURM_MEM_PER_CPU)
    for memory in SLURM_MEM_PER_NODE$suffix SLURM_MEM_PER_CPU$suffix; do
        [[ -z ${!memory:-} ]] || own+=("${memory%"$suffix"}=${!memory}")
    done
    # A step for each node, so that losing one node does not end the others.
    for node in $(scontrol show hostnames "${!node_list}"); do
        [[ $node != "$SLURMD_NODENAME" ]] || continue
        env "${own[@]}" \
            srun ${SLURM_HET_SIZE:+"--het-group=$group"} --nodes=1 --ntasks=1 --nodelist="$node" \
            --cpus-per-task="${!cpus:-1}" bash -c "ray_node --address=$RAY_ADDRESS" &
        total=$((total + 1))
    done
done
wait_for_nodes "$total"

"$@"
