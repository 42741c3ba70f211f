openapi: 3.0.3
info:
  title: Berth hub API
  version: v1
  license: {name: Apache-2.0}
  description: >
    Objects are Kubernetes-shaped, and errors are Kubernetes Status objects. Every route but the two
    probes, /v1/join and /v1/sessions/claim needs a bearer token, or a client certificate from the hub's
    CA: the admin's, from admin.conf, or for /v1/agent an agent's. A token is the management cluster's
    if the hub has one, and otherwise the hub's own. Nothing is acknowledged or shown before it is on
    disk. The dashboard's files, and the webhooks and discovery documents that are for the management
    cluster's API server, are not described here.
paths:
  /healthz:
    get:
      operationId: health
      summary: Is the process serving?
      responses:
        "200": {$ref: "#/components/responses/Ok"}
  /readyz:
    get:
      operationId: ready
      summary: Is the ledger keeping up, and does the management cluster, if any, call the webhooks?
      responses:
        "200": {$ref: "#/components/responses/Ok"}
        default: {$ref: "#/components/responses/Error"}
  /openapi.json:
    get:
      operationId: describe
      summary: This document.
      responses:
        "200":
          description: The document.
          content:
            application/json:
              schema: {type: object}
        default: {$ref: "#/components/responses/Error"}
  /v1/apply:
    post:
      operationId: apply
      summary: Create or replace objects, all of them or none.
      description: >
        An object that is already as given is left unchanged, so a request can be repeated, unless
        it relies on generateName. A refusal's details name the object and the field. With a
        management cluster, all but jobs are written there one by one, after a dry run of all; if
        one then fails, details.applied counts those that were stored.
      parameters:
        - $ref: "#/components/parameters/namespace"
        - name: dryRun
          in: query
          description: Check everything, store nothing, and forecast what would become of each new job.
          schema: {type: boolean}
      requestBody:
        required: true
        description: >
          What a manifest file may hold: one object, several documents, or a List. At most 8 MiB and
          10,000 objects, each at most 1 MiB as JSON.
        content:
          application/json:
            schema: {type: object}
          application/yaml:
            schema: {type: string}
      responses:
        "200":
          description: One result for each object, in order.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/ApplyResults"}
        default: {$ref: "#/components/responses/Error"}
  /v1/{resource}:
    parameters:
      - $ref: "#/components/parameters/resource"
    get:
      operationId: list
      summary: List objects by namespace and name, or watch them.
      description: >
        A page may be short, or empty, and still not be the last: follow metadata.continue. Later
        pages show later states, so to miss nothing, watch from the list's resourceVersion.


        A watch sends one WatchEvent a line, each with the object's latest state. Changes in quick
        succession may come as one, so treat ADDED and MODIFIED alike, and ignore a DELETED for
        an object that you do not have. It can resume from any
        event's resourceVersion, across a restart of the hub too. If deletions since then have been
        forgotten, which takes 10 minutes, it sends an ERROR with code 410: list again.
      parameters:
        - name: namespace
          in: query
          description: Every namespace, if left out.
          schema: {type: string}
        - name: labelSelector
          in: query
          description: As kubectl's -l.
          schema: {type: string}
        - name: fieldSelector
          in: query
          description: metadata.name=NAME, metadata.namespace=NAME, or both.
          schema: {type: string}
        - name: limit
          in: query
          description: The most objects in a page. A value past 1,000 gives 1,000.
          schema: {type: integer, minimum: 1, default: 500}
        - name: continue
          in: query
          schema: {type: string}
        - name: watch
          in: query
          schema: {type: boolean}
        - name: resourceVersion
          in: query
          description: Watch from after this. Without it, every existing object comes first.
          schema: {type: string}
        - name: timeoutSeconds
          in: query
          description: End the watch after this long.
          schema: {type: integer, minimum: 1}
        - name: allowWatchBookmarks
          in: query
          description: Send a BOOKMARK after 15 s of quiet.
          schema: {type: boolean}
      responses:
        "200":
          description: A page, or a stream of events.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/List"}
            application/x-ndjson:
              schema: {$ref: "#/components/schemas/WatchEvent"}
        default: {$ref: "#/components/responses/Error"}
  /v1/{resource}/{name}:
    parameters:
      - $ref: "#/components/parameters/resource"
      - $ref: "#/components/parameters/name"
      - $ref: "#/components/parameters/namespace"
    get:
      operationId: get
      summary: Read one object.
      responses:
        "200":
          description: The object.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Object"}
        default: {$ref: "#/components/responses/Error"}
    delete:
      operationId: delete
      summary: Delete one object.
      description: >
        A job stays, with a deletionTimestamp, until its worker has removed it or is lost; a
        ClusterQueue until nothing is charged to it; a ResourceFlavor until no ClusterQueue names it;
        a worker until its agent has removed the finished Jobs that are left.
      parameters:
        - name: force
          in: query
          description: Remove a worker although jobs run there, or it cannot be told to clean up.
          schema: {type: boolean}
      responses:
        "200":
          description: The deletion has begun, and may be complete.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Deleted"}
        default: {$ref: "#/components/responses/Error"}
  /v1/{jobs}/{name}/history:
    parameters:
      - $ref: "#/components/parameters/jobs"
      - $ref: "#/components/parameters/name"
      - $ref: "#/components/parameters/namespace"
    get:
      operationId: history
      summary: A job's latest 20 attempts and 50 events, oldest first.
      responses:
        "200":
          description: The history.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/History"}
        default: {$ref: "#/components/responses/Error"}
  /v1/{jobs}/{name}/checks:
    parameters:
      - $ref: "#/components/parameters/jobs"
      - $ref: "#/components/parameters/name"
      - $ref: "#/components/parameters/namespace"
    post:
      operationId: answerCheck
      summary: Answer an AdmissionCheck of a direct job. It is 409 if that reservation has ended.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Check"}
      responses:
        "200":
          description: The answer is stored.
          content:
            application/json:
              schema: {type: object, additionalProperties: false}
        default: {$ref: "#/components/responses/Error"}
  /v1/{jobs}/{name}/release:
    parameters:
      - $ref: "#/components/parameters/jobs"
      - $ref: "#/components/parameters/name"
      - $ref: "#/components/parameters/namespace"
    post:
      operationId: releaseJob
      summary: Queue a job again whose worker is out of reach. It is 409 if that worker is Ready.
      responses:
        "200":
          description: Its quota is given back.
          content:
            application/json:
              schema: {type: object, additionalProperties: false}
        default: {$ref: "#/components/responses/Error"}
  /v1/{jobs}/{name}/explanation:
    parameters:
      - $ref: "#/components/parameters/jobs"
      - $ref: "#/components/parameters/name"
      - $ref: "#/components/parameters/namespace"
    get:
      operationId: explain
      summary: Where a job stands, why it waits, and what would let it start.
      responses:
        "200":
          description: Worked out now. Jobs that the caller may not list are shown without their names.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Explanation"}
        default: {$ref: "#/components/responses/Error"}
  /v1/{jobs}/{name}/pods:
    parameters:
      - $ref: "#/components/parameters/jobs"
      - $ref: "#/components/parameters/name"
      - $ref: "#/components/parameters/namespace"
    get:
      operationId: listPods
      summary: The pods of a job's latest attempt, and the warnings about them, from its worker.
      responses:
        "200":
          description: Oldest first. It is 503 if the worker is out of reach.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Pods"}
        default: {$ref: "#/components/responses/Error"}
  /v1/{jobs}/{name}/log:
    parameters:
      - $ref: "#/components/parameters/jobs"
      - $ref: "#/components/parameters/name"
      - $ref: "#/components/parameters/namespace"
    get:
      operationId: readLog
      summary: The log of one container, streamed from its worker.
      description: >
        The parameters are Kubernetes' own. If the log is cut short, the connection is closed without
        the last chunk.
      parameters:
        - {name: pod, in: query, required: true, schema: {type: string}}
        - name: container
          in: query
          description: By default, the pod's default one.
          schema: {type: string}
        - {name: follow, in: query, schema: {type: boolean}}
        - {name: tailLines, in: query, schema: {type: integer, minimum: 0}}
        - {name: sinceSeconds, in: query, schema: {type: integer, minimum: 1}}
        - {name: sinceTime, in: query, schema: {type: string, format: date-time}}
        - {name: timestamps, in: query, schema: {type: boolean}}
        - {name: previous, in: query, schema: {type: boolean}}
      responses:
        "200":
          description: The bytes as the container wrote them.
          content:
            text/plain:
              schema: {type: string}
        default: {$ref: "#/components/responses/Error"}
  /v1/{jobs}/{name}/suspend:
    parameters:
      - $ref: "#/components/parameters/jobs"
      - $ref: "#/components/parameters/name"
      - $ref: "#/components/parameters/namespace"
    post:
      operationId: suspend
      summary: Stop a job, and keep it out of its queue. It is 409 if the job has finished.
      responses:
        "200":
          description: The change is stored. Its pods may still be stopping.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Edited"}
        default: {$ref: "#/components/responses/Error"}
  /v1/{jobs}/{name}/resume:
    parameters:
      - $ref: "#/components/parameters/jobs"
      - $ref: "#/components/parameters/name"
      - $ref: "#/components/parameters/namespace"
    post:
      operationId: resume
      summary: Queue a job again that a user, or the hub, has suspended.
      responses:
        "200":
          description: The change is stored.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Edited"}
        default: {$ref: "#/components/responses/Error"}
  /v1/{jobs}/{name}/priority:
    parameters:
      - $ref: "#/components/parameters/jobs"
      - $ref: "#/components/parameters/name"
      - $ref: "#/components/parameters/namespace"
    post:
      operationId: setPriority
      summary: Change a waiting job's priority. It is 409 if the job has quota.
      parameters:
        - name: class
          in: query
          required: true
          description: A WorkloadPriorityClass.
          schema: {type: string}
      responses:
        "200":
          description: The change is stored.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Edited"}
        default: {$ref: "#/components/responses/Error"}
  /v1/{resource}/{name}/stop:
    parameters:
      - $ref: "#/components/parameters/resource"
      - $ref: "#/components/parameters/name"
      - $ref: "#/components/parameters/namespace"
    post:
      operationId: setStopPolicy
      summary: Hold, drain or reopen a ClusterQueue, a LocalQueue or one of Volcano's queues.
      parameters:
        - {name: policy, in: query, required: true, schema: {type: string, enum: [None, Hold, HoldAndDrain]}}
      responses:
        "200":
          description: The change is stored.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Edited"}
        default: {$ref: "#/components/responses/Error"}
  /v1/roster:
    get:
      operationId: listRoster
      summary: A row for each job of any kind that the caller may list, newest first.
      description: >
        A search reads at most 100,000 names a request, so its page may be short, or empty, and still
        not be the last.
      parameters:
        - name: namespace
          in: query
          description: Without it, every one that the caller may list.
          schema: {type: string}
        - name: kind
          in: query
          description: As berthctl takes it.
          schema: {type: string}
        - name: queue
          in: query
          description: A LocalQueue, a ClusterQueue, or one of Volcano's.
          schema: {type: string}
        - name: state
          in: query
          description: Separated by commas.
          schema: {type: string}
        - {name: worker, in: query, schema: {type: string}}
        - name: search
          in: query
          description: A part of the name.
          schema: {type: string}
        - name: name
          in: query
          description: The whole name.
          schema: {type: string}
        - name: limit
          in: query
          description: A value past 500 gives 500.
          schema: {type: integer, minimum: 0, default: 50}
        - {name: continue, in: query, schema: {type: string}}
      responses:
        "200":
          description: A page.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Roster"}
        default: {$ref: "#/components/responses/Error"}
  /v1/overview:
    get:
      operationId: overview
      summary: The quota tree and the workers, as far as the caller may list them.
      parameters:
        - $ref: "#/components/parameters/ownNamespace"
        - {name: part, in: query, schema: {type: string, enum: [queues, workers]}}
        - $ref: "#/components/parameters/queueKind"
        - name: name
          in: query
          description: With kind, only that queue or cohort, and what is within it.
          schema: {type: string}
      responses:
        "200":
          description: Each cohort comes before what is within it.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Overview"}
        default: {$ref: "#/components/responses/Error"}
  /v1/trends:
    get:
      operationId: trends
      summary: Up to a day's history of a queue or cohort. It starts afresh with the hub.
      parameters:
        - $ref: "#/components/parameters/queueKind"
        - name: name
          in: query
          description: Without it, the whole hub.
          schema: {type: string}
      responses:
        "200":
          description: Its changes, oldest first.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Trend"}
        default: {$ref: "#/components/responses/Error"}
  /v1/usage:
    get:
      operationId: usage
      summary: Quota that was held over a period of whole hours, in the namespaces that the caller may list.
      parameters:
        - {name: namespace, in: query, schema: {type: string}}
        - name: from
          in: query
          description: Rounded down. By default, 7 days before the end.
          schema: {type: string, format: date-time}
        - name: to
          in: query
          description: Rounded up. By default, now.
          schema: {type: string, format: date-time}
      responses:
        "200":
          description: The sums.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/UsageReport"}
        default: {$ref: "#/components/responses/Error"}
  /v1/checkup:
    get:
      operationId: checkup
      summary: The hub's own part of berthctl doctor.
      parameters:
        - $ref: "#/components/parameters/ownNamespace"
      responses:
        "200":
          description: The findings that the caller may see.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Checkup"}
        default: {$ref: "#/components/responses/Error"}
  /v1/self:
    get:
      operationId: self
      summary: Who the caller is, and what the hub is.
      responses:
        "200":
          description: The facts.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Self"}
        default: {$ref: "#/components/responses/Error"}
  /v1/sessions:
    post:
      operationId: openSession
      summary: Make a bearer token for a browser, which stands for the caller for 12 hours.
      parameters:
        - name: code
          in: query
          description: Give a code for it, which can be claimed once within 5 minutes.
          schema: {type: boolean}
      responses:
        "200":
          description: The session, or its code.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Session"}
        default: {$ref: "#/components/responses/Error"}
  /v1/sessions/claim:
    post:
      operationId: claimSession
      summary: Trade a code for its session.
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object, required: [code], properties: {code: {type: string}}}
      responses:
        "200":
          description: The session.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Session"}
        default: {$ref: "#/components/responses/Error"}
  /metrics:
    get:
      operationId: metrics
      summary: The metrics of docs/monitoring.md.
      responses:
        "200":
          description: In Prometheus' text format.
          content:
            text/plain:
              schema: {type: string}
        default: {$ref: "#/components/responses/Error"}
  /apis/visibility.kueue.x-k8s.io/{version}/clusterqueues/{name}/pendingworkloads:
    parameters:
      - $ref: "#/components/parameters/visibilityVersion"
      - $ref: "#/components/parameters/name"
      - $ref: "#/components/parameters/visibilityLimit"
      - $ref: "#/components/parameters/visibilityOffset"
    get:
      operationId: listPendingInClusterQueue
      summary: Kueue's list of what waits in a ClusterQueue.
      responses:
        "200":
          description: In the order of the queue.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/PendingWorkloadsSummary"}
        default: {$ref: "#/components/responses/Error"}
  /apis/visibility.kueue.x-k8s.io/{version}/namespaces/{namespace}/localqueues/{name}/pendingworkloads:
    parameters:
      - $ref: "#/components/parameters/visibilityVersion"
      - $ref: "#/components/parameters/name"
      - $ref: "#/components/parameters/visibilityLimit"
      - $ref: "#/components/parameters/visibilityOffset"
    get:
      operationId: listPendingInLocalQueue
      summary: The same, for a LocalQueue.
      parameters:
        - {name: namespace, in: path, required: true, schema: {type: string}}
      responses:
        "200":
          description: In the order of the queue.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/PendingWorkloadsSummary"}
        default: {$ref: "#/components/responses/Error"}
  /v1/workers/{name}:
    parameters:
      - $ref: "#/components/parameters/name"
    patch:
      operationId: patchWorker
      summary: Change a worker's labels or spec, by a JSON merge patch. A null removes a key.
      requestBody:
        required: true
        content:
          application/merge-patch+json:
            schema:
              type: object
              additionalProperties: false
              properties:
                metadata: {type: object, additionalProperties: false, properties: {labels: {type: object}}}
                spec: {type: object}
      responses:
        "200":
          description: The change is stored, and in force.
          content:
            application/json:
              schema: {type: object, additionalProperties: false}
        default: {$ref: "#/components/responses/Error"}
  /v1/workers/{name}/token:
    parameters:
      - $ref: "#/components/parameters/name"
    post:
      operationId: issueToken
      summary: Make a join token, and the worker if it is new. It voids the worker's earlier token.
      parameters:
        - name: ttl
          in: query
          schema: {type: string, default: 1h}
        - name: rejoin
          in: query
          description: Needed if an agent has joined. That agent works until the token is used.
          schema: {type: boolean}
      responses:
        "200":
          description: The token. The hub keeps only its hash.
          content:
            application/json:
              schema:
                type: object
                required: [token, expiresAt]
                additionalProperties: false
                properties:
                  token: {type: string}
                  expiresAt: {type: string, format: date-time}
                  helm:
                    description: The hub's berth.agentInstall, for the command that installs an agent.
                    properties:
                      chart: {type: string}
                      set: {type: object, additionalProperties: {type: string}}
        default: {$ref: "#/components/responses/Error"}
  /v1/backup:
    post:
      operationId: takeBackup
      summary: A copy of the ledger as of one commit, with the hub's identity. Only for the admin's certificate.
      responses:
        "200":
          description: A file for `berth-hub --restore`. It holds the CA's key.
          content:
            application/vnd.sqlite3:
              schema: {type: string, format: binary}
        default: {$ref: "#/components/responses/Error"}
  /v1/ca:
    get:
      operationId: showAuthorities
      summary: The hub's CA, and during a rotation the next.
      responses: &authorities
        "200":
          description: As they now stand.
          content:
            application/json:
              schema:
                type: object
                required: [current, waitingFor]
                additionalProperties: false
                properties:
                  current: &authority
                    type: object
                    required: [name, fingerprint, expiresAt]
                    additionalProperties: false
                    properties:
                      name: {type: string}
                      fingerprint: {type: string, description: "SHA-256, in hex."}
                      expiresAt: {type: string, format: date-time}
                  next: *authority
                  waitingFor:
                    description: Those who would be cut off if the rotation finished now, and why.
                    type: array
                    items: {type: string}
        default: {$ref: "#/components/responses/Error"}
  /v1/ca/rotate:
    post:
      operationId: beginRotation
      summary: Trust a new CA too, and move the agents to it. Only for the admin's certificate.
      requestBody:
        description: A CA's certificate and key. With no body the hub makes one.
        content:
          application/x-pem-file:
            schema: {type: string}
      responses: *authorities
  /v1/ca/finish:
    post:
      operationId: finishRotation
      summary: Stop trusting the old CA. Only for the admin's certificate.
      parameters:
        - name: force
          in: query
          description: Even if that cuts someone off.
          schema: {type: boolean}
      responses: *authorities
  /v1/kinds:
    get:
      operationId: listKinds
      summary: The descriptions of the kinds of job that this hub takes.
      responses:
        "200":
          description: Those that are compiled in, and then those of its config.
          content:
            application/json:
              schema:
                type: object
                required: [items]
                properties:
                  items: {type: array, items: {type: object, required: [apiVersion, kind, plural]}}
        default: {$ref: "#/components/responses/Error"}
  /v1/tokens:
    get:
      operationId: listTokens
      summary: The hub's own tokens. A hub with a management cluster has none, and refuses.
      responses:
        "200":
          description: By name.
          content:
            application/json:
              schema:
                type: object
                required: [items]
                properties:
                  items: {type: array, items: {$ref: "#/components/schemas/Token"}}
        default: {$ref: "#/components/responses/Error"}
  /v1/tokens/{name}:
    parameters:
      - $ref: "#/components/parameters/name"
    post:
      operationId: createToken
      summary: Make a token for a user.
      parameters:
        - name: role
          in: query
          required: true
          schema: {type: string, enum: [viewer, user, checker, admin]}
        - name: namespaces
          in: query
          description: Separated by commas. Without it, the token is for all.
          schema: {type: string}
        - name: ttl
          in: query
          description: Without it, the token lasts until it is revoked.
          schema: {type: string}
      responses:
        "200":
          description: The token, with its secret. The hub keeps only the hash of that.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Token"}
        default: {$ref: "#/components/responses/Error"}
    delete:
      operationId: revokeToken
      summary: Revoke a token. A watch that it has open ends within a minute.
      responses:
        "200":
          description: Its name.
          content:
            application/json:
              schema: {type: object, required: [name], properties: {name: {type: string}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/join:
    post:
      operationId: join
      summary: Trade a join token's secret for an agent's certificate.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [worker, secret, csr]
              properties:
                worker: {type: string}
                secret: {type: string}
                csr: {type: string, description: A PEM certificate signing request.}
      responses:
        "200":
          description: The agent's identity.
          content:
            application/json:
              schema:
                type: object
                required: [hubId, authority, certificate]
                additionalProperties: false
                properties:
                  hubId: {type: string}
                  authority: {type: string}
                  certificate: {type: string}
        default: {$ref: "#/components/responses/Error"}
  /v1/agent:
    get:
      operationId: connectAgent
      summary: An agent's WebSocket, which speaks the protocol of docs/protocol.md.
      responses:
        "101": {description: The connection is now a WebSocket.}
        default: {$ref: "#/components/responses/Error"}
components:
  parameters:
    resource:
      name: resource
      in: path
      required: true
      description: One of these, or the plural of a kind that the hub's config adds.
      schema:
        type: string
        enum:
          - jobs
          - namespaces
          - resourceflavors
          - clusterqueues
          - localqueues
          - workloadpriorityclasses
          - workers
          - cohorts
          - admissionchecks
          - multikueueconfigs
          - multikueueclusters
          - workloads
          - topologies
          - provisioningrequestconfigs
          - configmaps
          - resourceclaimtemplates
          - queues
          - jobtemplates
          - jobflows
          - jobsets
          - vcjobs
          - rayjobs
          - rayclusters
          - pytorchjobs
          - tfjobs
          - xgboostjobs
          - paddlejobs
          - jaxjobs
          - mpijobs
    jobs:
      name: jobs
      in: path
      required: true
      description: The plural of any kind of job, such as jobs or jobsets.
      schema: {type: string}
    name:
      name: name
      in: path
      required: true
      schema: {type: string}
    namespace:
      name: namespace
      in: query
      description: For a job or LocalQueue that names no other.
      schema: {type: string, default: default}
    ownNamespace:
      name: namespace
      in: query
      description: Whose jobs and LocalQueues to show to a caller who may not list those of all.
      schema: {type: string, default: default}
    queueKind:
      name: kind
      in: query
      schema: {type: string, enum: [ClusterQueue, Cohort, Queue]}
    visibilityVersion:
      name: version
      in: path
      required: true
      schema: {type: string, enum: [v1beta2, v1beta1]}
    visibilityLimit:
      name: limit
      in: query
      description: A value past 100,000 gives 100,000.
      schema: {type: integer, default: 1000}
    visibilityOffset:
      name: offset
      in: query
      schema: {type: integer, default: 0}
  responses:
    Ok:
      description: It is.
      content:
        text/plain:
          schema: {type: string, enum: [ok]}
    Error:
      description: A refusal. A 429 carries Retry-After.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Status"}
  schemas:
    Object:
      type: object
      description: >
        The manifest as applied, with the hub's metadata and status. A job's status is its worker's,
        and the annotations berth.dev/state, reason, worker and attempt say where it stands. One in
        line also has berth.dev/position-in-local-queue and position-in-cluster-queue, from 0.
      required: [apiVersion, kind, metadata]
      properties:
        apiVersion: {type: string}
        kind: {type: string}
        metadata:
          type: object
          required: [name, uid, resourceVersion, generation, creationTimestamp]
          additionalProperties: false
          properties:
            name: {type: string}
            generateName: {type: string}
            namespace: {type: string}
            uid: {type: string}
            resourceVersion: {type: string}
            generation: {type: integer}
            creationTimestamp: {type: string, format: date-time}
            deletionTimestamp: {type: string, format: date-time}
            labels: {type: object, additionalProperties: {type: string}}
            annotations: {type: object, additionalProperties: {type: string}}
        spec: {type: object}
        status:
          type: object
          properties:
            admissionChecks:
              type: array
              description: For a job, the outside checks of each reservation that it has.
              items: {$ref: "#/components/schemas/Check"}
    Check:
      type: object
      required: [name, reservation, state]
      additionalProperties: false
      properties:
        name: {type: string}
        reservation: {type: string, description: Names one grant of quota. Send it back as it is.}
        state: {type: string, enum: [Pending, Ready, Retry, Rejected]}
        message: {type: string}
        requeueAfterSeconds: {type: integer, description: With Retry.}
        podSetUpdates:
          type: array
          description: With Ready. As in a Workload's status. A Job's one pod set is called main.
          items:
            type: object
            required: [name]
            additionalProperties: false
            properties:
              name: {type: string}
              labels: {type: object, additionalProperties: {type: string}}
              annotations: {type: object, additionalProperties: {type: string}}
              nodeSelector: {type: object, additionalProperties: {type: string}}
              tolerations: {type: array, items: {type: object}}
        retryCount: {type: integer, description: Ignored in an answer.}
        admission: {type: object, description: As in a Workload's status. Ignored in an answer.}
    List:
      type: object
      required: [apiVersion, kind, metadata, items]
      additionalProperties: false
      properties:
        apiVersion: {type: string}
        kind: {type: string}
        metadata:
          type: object
          required: [resourceVersion]
          properties:
            resourceVersion: {type: string}
            continue: {type: string}
        items:
          type: array
          items: {$ref: "#/components/schemas/Object"}
    WatchEvent:
      type: object
      required: [type, object]
      additionalProperties: false
      properties:
        type: {type: string, enum: [ADDED, MODIFIED, DELETED, BOOKMARK, ERROR]}
        object:
          type: object
          description: An Object; only a resourceVersion for a BOOKMARK; a Status for an ERROR.
    ApplyResults:
      type: object
      required: [results]
      additionalProperties: false
      properties:
        noForecast: {type: string, description: Why a dry run has none for its new jobs.}
        results:
          type: array
          items:
            type: object
            required: [kind, name, result]
            additionalProperties: false
            properties:
              kind: {type: string}
              namespace: {type: string}
              name: {type: string}
              uid: {type: string}
              result: {type: string, enum: [created, configured, unchanged]}
              warnings: {type: array, items: {type: string}}
              forecast: {$ref: "#/components/schemas/Forecast"}
    Token:
      type: object
      required: [name, role, namespaces, createdAt]
      additionalProperties: false
      properties:
        name: {type: string}
        role: {type: string, enum: [viewer, user, checker, admin]}
        namespaces: {type: array, items: {type: string}}
        createdAt: {type: string, format: date-time}
        expiresAt: {type: string, format: date-time}
        token: {type: string}
    Deleted:
      type: object
      required: [uid, gone]
      additionalProperties: false
      properties:
        uid: {type: string}
        gone: {type: boolean}
    History:
      type: object
      required: [attempts, events]
      additionalProperties: false
      properties:
        attempts:
          type: array
          items:
            type: object
            required: [number, worker, state, clusterQueue, pods, usage, startTime]
            additionalProperties: false
            properties:
              number: {type: integer}
              worker: {type: string}
              state:
                type: string
                enum: [Reserved, Dispatched, Running, Kept, Stopping, Removing, Abandoned, Gone]
              clusterQueue: {type: string}
              pods: {type: integer}
              usage: {$ref: "#/components/schemas/Usage"}
              startTime: {type: string, format: date-time}
              endTime: {type: string, format: date-time}
              note: {type: string}
        events:
          type: array
          items:
            type: object
            required: [time, type, reason, message]
            additionalProperties: false
            properties:
              time: {type: string, format: date-time}
              type: {type: string, enum: [Normal, Warning]}
              reason: {type: string}
              message: {type: string}
    Usage:
      type: object
      description: Amounts by flavor, then by resource.
      additionalProperties: {type: object, additionalProperties: {type: string}}
    Edited:
      type: object
      required: [changed]
      additionalProperties: false
      properties:
        changed: {type: boolean, description: False if it was so already.}
    JobName:
      type: object
      required: [kind, resource, namespace, name]
      additionalProperties: false
      properties:
        kind: {type: string}
        resource: {type: string, description: "The kind's plural, for its routes."}
        namespace: {type: string}
        name: {type: string}
    QueueName:
      type: object
      required: [kind, name]
      additionalProperties: false
      properties:
        kind: {type: string, enum: [ClusterQueue, Cohort, Queue]}
        name: {type: string}
    Position:
      type: object
      description: From 0.
      required: [inClusterQueue, inLocalQueue]
      additionalProperties: false
      properties:
        inClusterQueue: {type: integer}
        inLocalQueue: {type: integer}
    Amount:
      type: object
      required: [text, value]
      additionalProperties: false
      properties:
        text: {type: string}
        value: {type: number}
    JobState: {type: string, enum: [Pending, Suspended, Checking, Reserved, Dispatched, Running, Stopping, Complete, Failed, Terminating]}
    Forecast:
      type: object
      description: What would become of a new job now, after those of its request that come before it.
      required: [admitted]
      additionalProperties: false
      properties:
        admitted: {type: boolean}
        reason: {type: string, description: Why it would wait.}
        position: {$ref: "#/components/schemas/Position"}
        queue: {$ref: "#/components/schemas/QueueName"}
        worker: {type: string}
        pods: {type: integer}
        usage: {$ref: "#/components/schemas/Usage"}
        afterOthersStop: {type: boolean}
        checks: {type: array, items: {type: string}, description: Those that it must pass first.}
        preempts:
          type: array
          items:
            type: object
            required: [priority]
            additionalProperties: false
            properties:
              job: {$ref: "#/components/schemas/JobName"}
              priority: {type: integer}
              queue: {$ref: "#/components/schemas/QueueName"}
              worker: {type: string}
    Explanation:
      type: object
      required: [state, reason, creationTimestamp, ahead, quota, heldByQueues, heldByJobs, workers, remedies]
      additionalProperties: false
      properties:
        state: {$ref: "#/components/schemas/JobState"}
        reason: {type: string}
        creationTimestamp: {type: string, format: date-time}
        cause: {type: string, description: As in a Workload's condition QuotaReserved.}
        worker: {type: string}
        priority: {type: integer}
        priorityClass: {type: string}
        localQueue: {type: string}
        queue: {$ref: "#/components/schemas/QueueName"}
        position: {$ref: "#/components/schemas/Position"}
        pending: {type: integer, description: Jobs that wait in the queue.}
        ahead:
          type: array
          description: The first five.
          items:
            type: object
            required: [priority]
            additionalProperties: false
            properties:
              job: {$ref: "#/components/schemas/JobName"}
              priority: {type: integer}
        quota:
          type: array
          items:
            type: object
            required: [flavor, resource, needed, free, limit, short]
            additionalProperties: false
            properties:
              flavor: {type: string}
              resource: {type: string}
              needed: {type: string}
              free: {type: string}
              limit: {type: string, description: The most that the queue could ever have.}
              short: {type: string}
              unsuitable: {type: string, description: Why the job cannot use this flavor.}
        heldByQueues:
          type: array
          description: Those that hold what is short.
          items:
            type: object
            required: [queue, jobs, usage, borrowed]
            additionalProperties: false
            properties:
              queue: {$ref: "#/components/schemas/QueueName"}
              jobs: {type: integer}
              usage: {$ref: "#/components/schemas/Usage"}
              borrowed: {$ref: "#/components/schemas/Usage"}
        heldByJobs:
          type: array
          description: The ten of their jobs that hold most.
          items:
            type: object
            required: [queue, priority, since, usage, kept]
            additionalProperties: false
            properties:
              job: {$ref: "#/components/schemas/JobName"}
              queue: {$ref: "#/components/schemas/QueueName"}
              priority: {type: integer}
              since: {type: string, format: date-time}
              usage: {$ref: "#/components/schemas/Usage"}
              kept: {type: boolean, description: The quota is kept for it until its victims have stopped.}
        workers:
          type: array
          items:
            type: object
            required: [name, fit, message]
            additionalProperties: false
            properties:
              name: {type: string}
              fit: {type: string, enum: [Now, ByGrowing, Soon, Later, Never]}
              message: {type: string}
        remedies:
          type: array
          items:
            type: object
            required: [text]
            additionalProperties: false
            properties:
              text: {type: string}
              command: {type: string}
    Pods:
      type: object
      required: [items, warnings]
      additionalProperties: false
      properties:
        worker: {type: string}
        attempt: {type: integer}
        message: {type: string, description: Why there is no attempt to look at.}
        truncated: {type: boolean, description: "There are more than these 2,000."}
        items:
          type: array
          items:
            type: object
            required: [name, phase, status, node, creationTimestamp, defaultContainer, containers]
            additionalProperties: false
            properties:
              name: {type: string}
              phase: {type: string}
              status: {type: string, description: "What is wrong with it, or else its phase."}
              node: {type: string}
              creationTimestamp: {type: string, format: date-time}
              defaultContainer: {type: string}
              containers:
                type: array
                items:
                  type: object
                  required: [name, init, state, ready, restarts]
                  additionalProperties: false
                  properties:
                    name: {type: string}
                    init: {type: boolean}
                    state: {type: string, enum: [Waiting, Running, Ended]}
                    ready: {type: boolean}
                    restarts: {type: integer}
                    exitCode: {type: integer}
        warnings:
          type: array
          description: At most 100, from the pods' status and their Events.
          items:
            type: object
            required: [object, reason, message, count]
            additionalProperties: false
            properties:
              object: {type: string}
              reason: {type: string}
              message: {type: string}
              count: {type: integer}
              time: {type: string, format: date-time}
    Roster:
      type: object
      required: [items]
      additionalProperties: false
      properties:
        items:
          type: array
          items:
            type: object
            required: [kind, resource, namespace, name, queue, state, worker, priority, pods, creationTimestamp, reason]
            additionalProperties: false
            properties:
              kind: {type: string}
              resource: {type: string, description: "The kind's plural, for its routes."}
              namespace: {type: string}
              name: {type: string}
              queue: {type: string}
              state: {$ref: "#/components/schemas/JobState"}
              worker: {type: string}
              priority: {type: integer}
              pods: {type: integer}
              creationTimestamp: {type: string, format: date-time}
              reason: {type: string}
        continue: {type: string}
        counts: {type: object, additionalProperties: {type: integer}, description: "By state, of all that match but for their state. A search has none."}
    Overview:
      type: object
      additionalProperties: false
      properties:
        queues:
          type: array
          items:
            type: object
            required: [kind, name, depth, hasChildren, status, pending, reserving, admitted, quota, localQueues]
            additionalProperties: false
            properties:
              kind: {type: string, enum: [ClusterQueue, Cohort, Queue]}
              name: {type: string}
              depth: {type: integer}
              hasChildren: {type: boolean}
              parent: {$ref: "#/components/schemas/QueueName"}
              status: {type: string, description: "Active, or the reason that it is not."}
              message: {type: string}
              pending: {type: integer}
              reserving: {type: integer, description: Jobs that have quota.}
              admitted: {type: integer}
              quota:
                type: array
                items:
                  type: object
                  required: [flavor, resource, nominal, used, borrowed, limit]
                  additionalProperties: false
                  properties:
                    flavor: {type: string}
                    resource: {type: string}
                    nominal: {$ref: "#/components/schemas/Amount"}
                    used: {$ref: "#/components/schemas/Amount"}
                    borrowed: {$ref: "#/components/schemas/Amount"}
                    limit: {$ref: "#/components/schemas/Amount"}
              localQueues:
                type: array
                items:
                  type: object
                  required: [namespace, name, stopped, usage, pending, reserving, admitted]
                  additionalProperties: false
                  properties:
                    namespace: {type: string}
                    name: {type: string}
                    stopped: {type: boolean}
                    usage: {$ref: "#/components/schemas/Usage"}
                    pending: {type: integer}
                    reserving: {type: integer, description: Jobs that have quota.}
                    admitted: {type: integer}
        workers:
          type: array
          items:
            type: object
            required: [name, status, since, message, cordoned, draining, jobs, pods, agentVersion, labels, capacity]
            additionalProperties: false
            properties:
              name: {type: string}
              status: {type: string, enum: [NotJoined, Disconnected, ClusterUnreachable, Lost, Ready]}
              since: {type: string, format: date-time}
              message: {type: string}
              cordoned: {type: boolean}
              draining: {type: boolean}
              jobs: {type: integer}
              pods: {type: integer}
              nodes: {type: integer, description: Left out if the hub cannot see them.}
              agentVersion: {type: string}
              labels: {type: object, additionalProperties: {type: string}}
              capacity:
                type: array
                items:
                  type: object
                  required: [resource, total, used, free]
                  additionalProperties: false
                  properties:
                    resource: {type: string}
                    total: {$ref: "#/components/schemas/Amount"}
                    used: {$ref: "#/components/schemas/Amount"}
                    free: {$ref: "#/components/schemas/Amount"}
    Trend:
      type: object
      description: Times are in milliseconds since 1970.
      required: [now, quota, points]
      additionalProperties: false
      properties:
        now: {type: integer}
        quota:
          type: array
          items:
            type: object
            required: [flavor, resource]
            additionalProperties: false
            properties:
              flavor: {type: string}
              resource: {type: string}
        points:
          type: array
          description: Each holds until the next.
          items:
            type: object
            required: [at, pending, reserving, used, nominal]
            additionalProperties: false
            properties:
              at: {type: integer}
              pending: {type: integer}
              reserving: {type: integer}
              used: {type: array, items: {type: number}, description: In the order of quota.}
              nominal: {type: array, items: {type: number}}
    UsageReport:
      type: object
      required: [from, to, items]
      additionalProperties: false
      properties:
        from: {type: string, format: date-time}
        to: {type: string, format: date-time}
        items:
          type: array
          items:
            type: object
            required: [queue, namespace, localQueue, flavor, resource, amountHours]
            additionalProperties: false
            properties:
              queue: {$ref: "#/components/schemas/QueueName"}
              namespace: {type: string}
              localQueue: {type: string}
              flavor: {type: string}
              resource: {type: string}
              amountHours: {type: number, description: "Cores, bytes or devices, times hours."}
    Checkup:
      type: object
      required: [checks]
      additionalProperties: false
      properties:
        checks:
          type: array
          items:
            type: object
            required: [check, verdict, message, remedy]
            additionalProperties: false
            properties:
              check: {type: string}
              verdict: {type: string, enum: [ok, warning, failed]}
              message: {type: string}
              remedy: {type: string}
    Self:
      type: object
      required: [user, credential, version, time, hasManagementCluster]
      additionalProperties: false
      properties:
        user: {type: string}
        credential: {type: string, enum: [admin.conf, token, cluster]}
        version: {type: string}
        time: {type: string, format: date-time}
        hasManagementCluster: {type: boolean}
        role: {type: string}
        namespaces: {type: array, items: {type: string}}
        expiresAt: {type: string, format: date-time}
    Session:
      type: object
      additionalProperties: false
      properties:
        session: {type: string}
        code: {type: string}
    PendingWorkloadsSummary:
      type: object
      required: [apiVersion, kind, metadata, items]
      additionalProperties: false
      properties:
        apiVersion: {type: string}
        kind: {type: string, enum: [PendingWorkloadsSummary]}
        metadata: {type: object, additionalProperties: {type: string}}
        items:
          type: array
          items:
            type: object
            required: [metadata, priority, localQueueName, positionInClusterQueue, positionInLocalQueue]
            additionalProperties: false
            properties:
              metadata:
                type: object
                description: The Workload's. A direct job has none, and goes by its own name.
                required: [name, namespace, creationTimestamp]
                additionalProperties: false
                properties:
                  name: {type: string}
                  namespace: {type: string}
                  creationTimestamp: {type: string, format: date-time}
                  ownerReferences: {type: array, items: {type: object, additionalProperties: {type: string}}}
              priority: {type: integer}
              localQueueName: {type: string}
              positionInClusterQueue: {type: integer}
              positionInLocalQueue: {type: integer}
    Status:
      type: object
      required: [apiVersion, kind, status, code, reason, message]
      additionalProperties: false
      properties:
        apiVersion: {type: string}
        kind: {type: string, enum: [Status]}
        status: {type: string, enum: [Failure]}
        code: {type: integer}
        reason: {type: string}
        message: {type: string}
        details:
          type: object
          description: For an apply that is refused because of one object.
          required: [index, field, cause]
          additionalProperties: false
          properties:
            index: {type: integer, description: "Its place in the request, from 0."}
            field: {type: string}
            cause: {type: string}
