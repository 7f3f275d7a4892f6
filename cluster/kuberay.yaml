# A Ray cluster on Kubernetes that grows and shrinks with its work. It needs KubeRay 1.6 or newer.
# Build and push the images (see Dockerfile), put their names below, and then:
#
#   kubectl apply -f cluster/kuberay.yaml
#   kubectl port-forward service/crmt-head-svc 8265
apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: crmt
spec:
  rayVersion: "2.61.0"
  # The operator makes a token, and keeps it in a Secret.
  authOptions:
    mode: token
  enableInTreeAutoscaling: true
  autoscalerOptions:
    idleTimeoutSeconds: 300
  headGroupSpec:
    rayStartParams:
      # Runs the driver only, so that no task can exhaust its memory.
      num-cpus: "0"
      disable-usage-stats: "true"
    template:
      spec:
        containers:
          - name: ray
            image: registry.example.org/crmt:cpu
            # AWS_ACCESS_KEY_ID and the like, if the pods have no other way into S3.
            envFrom: &s3
              - secretRef: {name: crmt-s3, optional: true}
            resources:
              requests: {cpu: "2", memory: 8Gi}
              limits: {cpu: "2", memory: 8Gi}
  workerGroupSpecs:
    - groupName: cpu
      replicas: 1
      minReplicas: 1
      maxReplicas: 20
      rayStartParams: {}
      template:
        spec:
          containers:
            - name: ray
              image: registry.example.org/crmt:cpu
              envFrom: *s3
              resources:
                requests: {cpu: "8", memory: 16Gi}
                limits: {cpu: "8", memory: 16Gi}
    - groupName: high-memory
      replicas: 0
      minReplicas: 0
      maxReplicas: 2
      rayStartParams: {}
      template:
        spec:
          containers:
            - name: ray
              image: registry.example.org/crmt:cpu
              envFrom: *s3
              resources:
                requests: {cpu: "8", memory: 64Gi}
                limits: {cpu: "8", memory: 64Gi}
    - groupName: gpu
      replicas: 0
      minReplicas: 0
      maxReplicas: 2
      rayStartParams: {}
      template:
        spec:
          tolerations:
            - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
          containers:
            - name: ray
              image: registry.example.org/crmt:gpu
              envFrom: *s3
              resources:
                requests: {cpu: "6", memory: 24Gi, nvidia.com/gpu: "1"}
                limits: {cpu: "6", memory: 24Gi, nvidia.com/gpu: "1"}
