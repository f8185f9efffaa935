# A session cluster for the Flink Kubernetes operator. Not run by this project's tests: see docs/flink.md.
apiVersion: flink.apache.org/v1beta1
kind: FlinkDeployment
metadata:
  name: groundswell
spec:
  image: flink:1.20-java17
  flinkVersion: v1_20
  serviceAccount: flink
  flinkConfiguration:
    taskmanager.numberOfTaskSlots: "1"
    taskmanager.memory.managed.fraction: "0.2"
    taskmanager.memory.task.off-heap.size: 512m
    taskmanager.memory.jvm-metaspace.size: 512m
  podTemplate:
    spec:
      containers:
        - name: flink-main-container
          volumeMounts:
            - {name: results, mountPath: /results}
      volumes:
        - name: results
          persistentVolumeClaim: {claimName: groundswell-results}  # ReadWriteMany
  jobManager:
    resource: {cpu: 1, memory: 2048m}
  taskManager:
    resource: {cpu: 1, memory: 6144m}
    podTemplate:
      spec:
        containers:
          - name: flink-main-container
          - name: python-workers
            image: groundswell-worker
            args: ["--worker_pool"]  # listens on port 50000, where jobs look for it
            resources:
              requests: {cpu: 1, memory: 8Gi}
            volumeMounts:
              - {name: results, mountPath: /results}
              - {name: kafka, mountPath: /secrets/kafka, readOnly: true}
        volumes:
          - name: results
            persistentVolumeClaim: {claimName: groundswell-results}
          - name: kafka
            secret: {secretName: groundswell-kafka}
