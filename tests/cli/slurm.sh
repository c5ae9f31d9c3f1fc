#!/bin/bash
# A season on a real one-node Slurm, which this test starts on the loopback address and stops again.
set -euo pipefail
PATH=$PATH:/usr/sbin
command -v slurmctld slurmd sbatch >/dev/null || { echo "Skipped: run scripts/setup slurm first." && exit 77; }

work=$(mktemp -d)
daemons=()
trap 'kill "${daemons[@]}" || true; wait; rm -rf "$work"' EXIT
read -r control_port node_port < <("$PYTHON" -c '
import socket
print(*[s.getsockname()[1] for s in [socket.create_server(("127.0.0.1", 0)) for _ in range(2)]])')
node=$(hostname -s)
export SLURM_CONF=$work/slurm.conf
cat >"$SLURM_CONF" <<END
ClusterName=test
SlurmctldHost=$node(127.0.0.1)
SlurmctldPort=$control_port
SlurmdPort=$node_port
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
AuthType=auth/none
CredType=cred/none
SlurmUser=$(id -un)
SlurmdUser=$(id -un)
StateSaveLocation=$work/state
SlurmdSpoolDir=$work/spool
SlurmctldPidFile=$work/slurmctld.pid
SlurmdPidFile=$work/slurmd.pid
SlurmctldLogFile=$work/slurmctld.log
SlurmdLogFile=$work/slurmd.log
ProctrackType=proctrack/pgid
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0
NodeName=$node NodeAddr=127.0.0.1 CPUs=2
PartitionName=boat Nodes=ALL State=UP
END
slurmctld -D 2>/dev/null &
daemons+=($!)
slurmd -D 2>/dev/null &
daemons+=($!)

await() {
    for _ in $(seq 600); do
        ! eval "$1" 2>/dev/null || return 0
        sleep 0.5
    done
    tail "$work"/*.log
    return 1
}
await 'sinfo -h -o %T | grep -qx idle'

# Names that a shell or Slurm would act on, if they ever reached one unquoted.
here="$work/it's 100%a \$(touch hit)"
mkdir "$here" && cd "$here"
cp "$FIXTURES/plain/video.mp4" "a b.mp4"
cat >dives.csv <<'END'
site,date,files,length,trim
"North'; touch hit #",2031-05-01,a b.mp4,1.2,0-4
Lost,2031-05-02,absent.mp4,1.2,
South,2031-05-03,a b.mp4,1.2,4-8
END
reefmap batch dives.csv -o "season %j" --slurm --threads 1 --sbatch "--partition=boat --time=10"
await '! squeue -h | grep -q .'
cat season*/slurm-logs/*.log
grep -q "2 of 3 dives are mapped" season*/slurm-logs/*-gather.log
grep -q "North'; touch hit #" season*/season.csv
grep -q "^South," season*/season.csv
test -z "$(find "$work" -name hit)"

reefmap batch dives.csv -o "season %j" --slurm --threads 1 --sbatch=--partition=boat 2>&1 | grep "maps 1 dives"
await '! squeue -h | grep -q .'
