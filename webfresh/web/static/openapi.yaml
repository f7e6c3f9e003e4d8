openapi: 3.1.0
info:
  title: webfresh
  version: "1"
  description: >-
    What the app's pages do. A request may hold 256 kB; a larger one gets a 413 in plain text. Times are ISO 8601, unless
    they are numbers of seconds since 1970. In the timeline, a page that is watched with `each` has an id of its own. That
    gives the page's versions and comparisons, and everywhere else stands for its job.
servers: [{url: ../api}]  # from this file, since the app may be under a path
security: [{token: []}]

paths:
  /openapi.yaml:
    get:
      summary: This description
      responses: {"200": {description: OpenAPI as YAML}, default: &error {$ref: "#/components/responses/Error"}}
  /status:
    get:
      summary: Whether there is something new to show
      responses:
        "200":
          description: "`generation` changes when there is. `mistakes` are those in the files as last edited by hand"
          content: {application/json: {schema: {properties: {version: &text {type: string}, generation: &integer {type: integer}, jobs: *integer, mistakes: &texts {type: array, items: *text}}}}}
        default: *error
  /changes:
    get:
      summary: The timeline, newest first
      parameters:
        - {name: job, in: query, schema: *text}
        - {name: q, in: query, description: "Words of the summary, or of the job's name, URL or tags", schema: *text}
        - {name: tag, in: query, schema: *text}
        - {name: unread, in: query, schema: {type: boolean}}
        - {name: before, in: query, description: "`next` of the page before", schema: {type: number}}
        - &limit {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 500, default: 100}}
      responses:
        "200":
          description: A page. It may exceed `limit`, so that changes of one moment stay together
          content: {application/json: {schema: {properties: {changes: {type: array, items: {$ref: "#/components/schemas/TimelineEntry"}}, next: {type: [number, "null"]}}}}}
        default: *error
  /changes/minor:
    get:
      summary: The minor changes, newest first
      parameters: [{name: job, in: query, schema: *text}, {name: before, in: query, schema: {type: number}}, *limit]
      responses:
        "200":
          description: A page, as of the timeline
          content: {application/json: {schema: {properties: {changes: {type: array, items: {$ref: "#/components/schemas/MinorChange", properties: {id: *text, name: *text}}}, next: {type: [number, "null"]}}}}}
        default: *error
  /changes/read:
    post:
      summary: Mark every change as read, or those up to a time
      requestBody: {content: {application/json: {schema: {properties: {until: {type: number}}}}}}
      responses: &done {"200": {description: Done}, default: *error}
  /jobs:
    get:
      summary: The jobs, by default in the order of the job file
      parameters:
        - {name: q, in: query, description: "Words of the name, URL or tags", schema: *text}
        - {name: tag, in: query, schema: *text}
        - {name: show, in: query, schema: {enum: [all, unread, failing, disabled]}}
        - {name: sort, in: query, schema: {enum: [file, name, state, figure, changed, checked, next]}}
        - {name: reverse, in: query, schema: {type: boolean}}
        - {name: offset, in: query, schema: *integer}
        - *limit
      responses:
        "200":
          description: A page
          content: {application/json: {schema: {properties: {total: *integer, jobs: {type: array, items: {$ref: "#/components/schemas/Job"}}}}}}
        default: *error
    post:
      summary: Add a job
      description: With `sample`, the URL, name and filters come from that and `choice`, and it is stored as the first version.
      requestBody: {content: {application/json: {schema: {properties: {keys: &keys {type: object, description: Keys of a job file}, sample: *text, choice: &choice {$ref: "#/components/schemas/Choice"}}}}}}
      responses:
        "201": &job {description: The job, content: {application/json: {schema: {$ref: "#/components/schemas/JobWithKeys"}}}}
        default: *error
  /jobs/actions:
    post:
      summary: Act on one job or several
      description: "`check` returns at once; the result follows. Its `not_checked` has the jobs that are `paused`, or whose site is `busy`."
      requestBody: {content: {application/json: {schema: {required: [action, jobs], properties: {action: {enum: [check, pause, resume, delete, read]}, jobs: *texts}}}}}
      responses: *done
  /jobs/{id}:
    parameters: [&id {name: id, in: path, required: true, schema: *text}]
    get:
      summary: A job, with the keys that the app may change
      responses: &with_job {"200": *job, default: *error}
    patch:
      summary: Change a job
      description: "`keys` is a mapping of those to set, in which null removes one; or all of the job's `keys` anew, as YAML. With `revision`, a job that has changed since gives 409."
      requestBody: {content: {application/json: {schema: {required: [keys], properties: {keys: {type: [object, string]}, revision: *text}}}}}
      responses: *with_job
    delete:
      summary: Remove a job
      responses: *done
  /jobs/{id}/versions:
    parameters: [*id]
    get:
      summary: The last 1,000 versions and minor changes, oldest first
      responses:
        "200":
          description: Both lists
          content:
            application/json:
              schema:
                properties:
                  versions: {type: array, items: {$ref: "#/components/schemas/Version"}}
                  minor_changes: {type: array, items: {$ref: "#/components/schemas/MinorChange"}}
        default: *error
  /jobs/{id}/versions/{number}:
    parameters: &version [*id, {name: number, in: path, required: true, schema: *integer}]
    get:
      summary: A version's text, and the change that made it
      responses: &with_version
        "200": {description: The version, content: {application/json: {schema: {allOf: [{$ref: "#/components/schemas/Version"}, {$ref: "#/components/schemas/Change"}], properties: {text: *text}}}}}
        default: *error
  /jobs/{id}/version:
    parameters: [*id]
    get:
      summary: The version that stood at a time
      parameters: [{name: at, in: query, required: true, schema: {type: number}}]
      responses: *with_version
  /jobs/{id}/versions/{number}/original:
    parameters: *version
    get:
      summary: The body as it was served, less its secrets. Not for a command or a local file
      responses: &download {"200": {description: A download, content: {application/octet-stream: {}}}, default: *error}
  /search:
    get:
      summary: The versions in which a text appeared or disappeared, newest first
      parameters: [{name: q, in: query, required: true, schema: *text}, &of_job {name: job, in: query, schema: *text}, *limit]
      responses: {"200": {description: The newest, content: {application/json: {schema: {properties: {hits: {type: array, items: {$ref: "#/components/schemas/SearchHit"}}}}}}}, default: *error}
  /export:
    get:
      summary: One job's history, or all, as a zip of plain files
      parameters: [*of_job]
      responses: *download
  /backup:
    get:
      summary: The whole database, unless it holds a command or a local file
      responses: *download
  /jobs/{id}/versions/{number}/ignore:
    parameters: *version
    get:
      summary: The rule that would have kept this change quiet
      responses:
        "200": {description: "The rule, and the other versions that it would have hidden", content: {application/json: {schema: {properties: {description: *text, keys: *keys, also_hidden: &integers {type: array, items: *integer}}}}}}
        default: *error
    post:
      summary: Add that rule to the job
      responses: *with_job
  /jobs/{id}/tell:
    parameters: [*id]
    post:
      summary: Alert on what these rules of a minor change hold back
      description: An ignore rule is removed from the job. Any other is added to its `never_minor`.
      requestBody: {content: {application/json: {schema: {required: [rules], properties: {rules: *texts}}}}}
      responses: *done
  /jobs/{id}/compare:
    parameters: [*id]
    get:
      summary: The difference between two versions
      parameters: [{name: old, in: query, required: true, schema: *integer}, {name: new, in: query, required: true, schema: *integer}]
      responses: {"200": {description: The change, content: {application/json: {schema: {$ref: "#/components/schemas/Change"}}}}, default: *error}
  /jobs/{id}/samples:
    parameters: [*id]
    post:
      summary: Fetch a job's page, to try other filters on it
      responses: &sample
        "201": {description: The last six samples are kept, content: {application/json: {schema: {properties: {id: *text, name: *text, choices: {type: array, items: *text, description: The filters that suit it}}}}}}
        default: *error
  /samples:
    post:
      summary: Fetch a URL, to see what could be watched in it
      requestBody: {content: {application/json: {schema: {required: [url], properties: {url: *text, use_browser: {type: boolean}}}}}}
      responses: *sample
  /samples/{id}/preview:
    parameters: [*id]
    post:
      summary: The text that a choice gives
      requestBody: {content: {application/json: {schema: *choice}}}
      responses:
        "200":
          description: "`text` is the first 50,000 of `length` characters. `elements` has, for each selector, the places in the page of what it finds"
          content: {application/json: {schema: {properties: {text: *text, length: *integer, filters: {type: array}, elements: {type: array, items: *integers}}}}}
        default: *error
  /samples/{id}/selector:
    parameters: [*id]
    post:
      summary: A lasting selector for the part that shows a text, or for the element at a place (from 0)
      requestBody: {content: {application/json: {schema: {required: [where], properties: {where: {type: [string, integer]}}}}}}
      responses: {"200": {description: The selector, content: {application/json: {schema: {properties: {selector: *text}}}}}, default: *error}
  /channels:
    get:
      summary: The channels' names, and how each is doing
      responses: {"200": {description: In the order of the config, content: {application/json: {schema: {properties: {channels: *texts, statuses: {type: array, items: {$ref: "#/components/schemas/ChannelStatus"}}}}}}}, default: *error}
    post:
      summary: Add a channel by its Apprise URL or webhook. Without a name, it is named after its service
      requestBody: {content: {application/json: {schema: {required: [url], properties: {url: *text, name: *text}}}}}
      responses: {"201": {description: Its name, content: {application/json: {schema: {properties: {name: *text}}}}}, default: *error}
  /channels/{name}:
    parameters: [{name: name, in: path, required: true, schema: *text}]
    delete:
      summary: Remove a channel from the config file. If jobs name it, that is a 409 without `instead`
      parameters: [{name: instead, in: query, description: "The channels that those jobs get, or `stdout` for none", schema: *texts}]
      responses: *done
  /channels/{name}/test:
    parameters: [{name: name, in: path, required: true, schema: *text}]
    post:
      summary: Send a sample alert
      responses: *done

components:
  securitySchemes:
    token: {type: http, scheme: bearer}
  responses:
    Error:
      description: "400 malformed, 401 no token, 403 not allowed in the app, 404, 409 a conflict, 413 too large, 421 another host, 422 a mistake or a failed fetch, 502 not delivered, 503 no database"
      content: {application/json: {schema: {properties: {errors: *texts}}}}
  schemas:
    ChannelStatus:
      properties: {name: *text, kind: *text, tags: *texts, last_delivery: {type: [string, "null"]}, last_failure: {type: [string, "null"]}, last_error: {type: [string, "null"]}, pending: *integer}
    Change:
      properties: {summary: &maybe {type: [string, "null"]}, diff: *maybe}
    MinorChange:
      properties: {time: *text, rules: *texts, summary: *text, diff: *text}
    Choice:
      properties:
        filter: {type: [string, "null"], description: One of the sample's choices; the first unless given}
        only: {type: array, items: *text, description: CSS selectors of the parts to watch}
        without: {type: array, items: *text, description: CSS selectors of the parts to leave out}
    TimelineEntry:
      properties: {id: *text, index: *integer, name: *text, location: *text, version: *integer, time: *text, summary: *text, held: *maybe, unread: {type: boolean}}
    Version:
      properties:
        number: *integer
        time: *text
        kind: &kind {enum: [new, changed, refiltered, imported]}
        value: {type: [number, "null"]}
        url: *maybe
        status: {type: [integer, "null"]}
        content_type: *maybe
        sha256: *maybe
        has_original: {type: boolean}
        is_damaged: {type: boolean}
    SearchHit:
      description: "`before` and `after` say how often the version before, and this one, have the text"
      properties: {id: *text, index: *integer, name: *text, location: *text, version: *integer, time: *text, kind: *kind, appeared: {type: boolean}, before: *integer, after: *integer, excerpt: *text}
    Job:
      properties:
        id: *text
        index: *integer
        name: *text
        location: *text
        tags: *texts
        state: {enum: [ok, error, ignored, paused, waiting, disabled]}
        last_check: *maybe
        last_change: *maybe
        next_check: *maybe
        error: *maybe
        failing_since: *maybe
        notice: *maybe
        value: {type: [number, "null"]}
        currency: *maybe
    JobWithKeys:
      $ref: "#/components/schemas/Job"
      properties:
        keys: *keys
        other_keys: {type: array, items: *text, description: "Those that only the job file can change, by name"}
        revision: *text
