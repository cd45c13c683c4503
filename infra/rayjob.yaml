# One training run on a cluster of its own, which ends with it. Applying this again resumes the run.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: pt2pc-train
spec:
  entrypoint: python jobs/train.py --config infra/paper.yaml --data /shared/data/chair --out /shared/runs/chair
  shutdownAfterJobFinishes: true
  rayClusterSpec:
    rayVersion: "2.61.0"
    authOptions:
      mode: token
    headGroupSpec:
      rayStartParams:
        num-cpus: "0" # the head runs drivers, and no workers
      template:
        spec:
          securityContext: {fsGroup: 1000}
          containers:
            - name: ray-head
              image: pt2pc-ray:cuda
              env:
                - {name: PT2PC_HOME, value: /shared}
              resources:
                requests: {cpu: "4", memory: 16Gi}
                limits: {cpu: "4", memory: 16Gi}
              volumeMounts:
                - {name: shared, mountPath: /shared}
          volumes:
            - name: shared
              persistentVolumeClaim: {claimName: pt2pc-shared}
    workerGroupSpecs:
      - groupName: gpu
        replicas: 2
        minReplicas: 2
        maxReplicas: 2
        rayStartParams: {}
        template:
          spec:
            securityContext: {fsGroup: 1000}
            containers:
              - name: ray-worker
                image: pt2pc-ray:cuda
                resources:
                  requests: {cpu: "8", memory: 32Gi, nvidia.com/gpu: "1"}
                  limits: {cpu: "8", memory: 32Gi, nvidia.com/gpu: "1"}
                volumeMounts:
                  - {name: shared, mountPath: /shared}
            volumes:
              - name: shared
                persistentVolumeClaim: {claimName: pt2pc-shared}
