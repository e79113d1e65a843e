# shellcheck shell=bash
# A second Slurm on the same nodes, for SLURM_CONF=/etc/slurm/ledger/slurm.conf. It keeps accounts with
# slurmdbd, enforces them and memory, and forgets a job seconds after its end. Bob is its administrator.

start_ledger() {
  local conf=/etc/slurm/ledger database=/var/lib/ledger
  mkdir -p $conf $database /var/spool/ledger
  cp /etc/slurm/{gres,cgroup}.conf $conf
  sed -E 's/=testbed/=ledger/; s|spool/slurmctld|spool/ledger|; s|spool/slurmd|&/ledger|; s|(slurmd-\|log/slurm/)|&ledger-|' /etc/slurm/slurm.conf - >$conf/slurm.conf <<'END'
SlurmctldPort=7817
SlurmdPort=7818
SlurmctldPidFile=/run/ledger.pid
AccountingStorageType=accounting_storage/slurmdbd
AccountingStorageHost=login
AccountingStorageEnforce=associations,limits,qos
AccountingStorageTRES=gres/gpu
JobAcctGatherType=jobacct_gather/linux
JobAcctGatherFrequency=1
JobAcctGatherParams=OverMemoryKill
MinJobAge=2
MaxArraySize=5
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
PartitionName=spot Nodes=node2 PriorityTier=0 PreemptMode=CANCEL
END
  printf '%s\n' DbdHost=login SlurmUser=root StorageType=accounting_storage/mysql StorageHost=127.0.0.1 StorageUser=root \
    LogFile=/var/log/slurm/slurmdbd.log | install -m 600 /dev/stdin $conf/slurmdbd.conf
  (
    export SLURM_CONF=$conf/slurm.conf
    small=(--no-defaults --user=root "--datadir=$database" --innodb-log-file-size=8M --innodb-buffer-pool-size=32M)
    mariadb-install-db "${small[@]}" --skip-test-db --force
    mariadbd "${small[@]}" --socket=/run/ledger.sock --bind-address=127.0.0.1 --skip-grant-tables &
    await database_ready
    slurmdbd
    await add_cluster
    sacctmgr -i add account vision,speech
    sacctmgr -i add user alice account=vision
    sacctmgr -i add user bob account=speech adminlevel=admin
    sacctmgr -i add qos short MaxWall=1:00:00 MaxTRESPerJob=cpu=8
    sacctmgr -i modify user alice set qos+=short
    slurmctld
  ) &
}

database_ready() { [[ -S /run/ledger.sock ]]; }
add_cluster() { sacctmgr -i add cluster ledger; }
ledger_ready() { SLURM_CONF=/etc/slurm/ledger/slurm.conf slurm_ready; }
ledger_answers() { SLURM_CONF=/etc/slurm/ledger/slurm.conf squeue; }

restart_ledger() {
  stop_daemon /run/ledger.pid
  SLURM_CONF=/etc/slurm/ledger/slurm.conf slurmctld
  await ledger_answers
}
