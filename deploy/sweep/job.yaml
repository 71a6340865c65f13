# Runs a sweep in eight shards, each of which prints its result. See docs/scenarios.md for how to start and merge it.
apiVersion: batch/v1
kind: Job
metadata:
  name: nodecast-sweep
  labels: {app.kubernetes.io/name: nodecast-sweep}
spec:
  completionMode: Indexed
  # Keep this equal to the N of --shard below.
  completions: 8
  parallelism: 8
  backoffLimitPerIndex: 2
  podFailurePolicy:
    rules:
    # Bad input is as bad in every shard and on every try.
    - action: FailJob
      onExitCodes: {operator: In, values: [2]}
    - action: Ignore
      onPodConditions: [{type: DisruptionTarget}]
  template:
    metadata:
      labels: {app.kubernetes.io/name: nodecast-sweep}
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      nodeSelector: {kubernetes.io/os: linux}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
      - name: nodecast
        image: nodecast
        workingDir: /scenarios
        # The log is the result, so messages go to the termination log. A failed expectation is a result too.
        command:
        - sh
        - -c
        - |
          nodecast run . --shard "$JOB_COMPLETION_INDEX/8" -o json 2> /dev/termination-log
          status=$?
          [ $status = 1 ] || exit $status
        resources:
          requests: {cpu: "2", memory: 1Gi}
          limits: {memory: 4Gi}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
        volumeMounts: [{name: scenarios, mountPath: /scenarios, readOnly: true}]
      volumes:
      - name: scenarios
        configMap: {name: nodecast-sweep}
