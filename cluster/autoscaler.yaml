# A Ray cluster on AWS that grows and shrinks with its work. Deploy aws-roles.yaml once. Then,
# from the repository's root:
#
#   ray up cluster/autoscaler.yaml
#   ray dashboard cluster/autoscaler.yaml    # forwards the jobs API to 127.0.0.1:8265
#   ray down cluster/autoscaler.yaml
cluster_name: crmt
max_workers: 24
idle_timeout_minutes: 5

provider:
  type: aws
  region: us-east-1
  cache_stopped_nodes: false

auth:
  ssh_user: ubuntu

docker:
  image: rayproject/ray:2.61.0-py311-cpu
  container_name: crmt

head_node_type: head
available_node_types:
  head:
    # Runs the driver only, so that no task can exhaust its memory.
    resources: {CPU: 0}
    node_config:
      InstanceType: m6i.xlarge
      # Ray's default image has a driver too old for torch's CUDA 13, which needs 580 or newer.
      ImageId: &image resolve:ssm:/aws/service/deeplearning/ami/x86_64/base-oss-nvidia-driver-gpu-ubuntu-22.04/latest/ami-id
      IamInstanceProfile: {Name: crmt-head}
      BlockDeviceMappings: &disk
        - DeviceName: /dev/sda1
          Ebs: {VolumeSize: 200}
  cpu:
    min_workers: 1
    max_workers: 20
    resources: {CPU: 16}
    node_config:
      InstanceType: c6i.4xlarge
      # A lost node costs only the shards that it was working on.
      InstanceMarketOptions: {MarketType: spot}
      ImageId: *image
      BlockDeviceMappings: *disk
      IamInstanceProfile: &role {Name: crmt-worker}
  high-memory:
    min_workers: 0
    max_workers: 2
    resources: {CPU: 16}
    node_config:
      InstanceType: r6i.4xlarge
      ImageId: *image
      BlockDeviceMappings: *disk
      IamInstanceProfile: *role
  gpu:
    min_workers: 0
    max_workers: 2
    resources: {CPU: 8, GPU: 1}
    docker:
      worker_image: rayproject/ray:2.61.0-py311-gpu
    node_config:
      InstanceType: g5.2xlarge
      ImageId: *image
      BlockDeviceMappings: *disk
      IamInstanceProfile: *role

file_mounts:
  ~/crmt: .
rsync_exclude: ["**/.git"]
rsync_filter: [.gitignore]

setup_commands:
  - pip install --constraint "$HOME/crmt/constraints.txt" "$HOME/crmt[neural]"
head_setup_commands:
  - pip install boto3

head_start_ray_commands:
  - ray stop
  # Jobs' paths are resolved in the folder where the head starts.
  - >-
    cd ~/crmt && ulimit -n 65536 && ray start --head --port=6379 --disable-usage-stats
    --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - ulimit -n 65536 && ray start --address=$RAY_HEAD_IP:6379
