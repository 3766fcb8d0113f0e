openapi: 3.0.3
info:
  title: benchdash
  version: 0.2.0
  description: |-
    Send a token as `Authorization: Bearer TOKEN`: a project's, from its settings, or a personal one, from the account page. A public project can be read without one. If you are signed in, "Try it out" acts as you. The examples change nothing as they stand, and each one's *Schema* lists the fields to add.

    An error is JSON with a stable `code`, and a `message` that names the cause and the remedy. A name that is not known is a 400 that suggests the nearest one. In a list, `next` is the address of the next page, or null. Times are UTC.
paths:
  /api/v1/alerts/{id}/:
    get:
      operationId: get_alert
      description: The cells that moved one way at one build, and what changed there.
      parameters:
      - in: path
        name: id
        schema:
          type: string
        required: true
        description: The last part of the address of its page.
      tags:
      - projects
      security:
      - token: []
      - cookieAuth: []
      - {}
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Alert'
          description: OK.
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused. The message says why.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The server is busy or cannot store anything. Try again after
            `Retry-After` seconds.
      summary: Get alert
    patch:
      operationId: triage_alert
      description: The change log records it.
      parameters:
      - in: path
        name: id
        schema:
          type: string
        required: true
        description: The last part of the address of its page.
      tags:
      - projects
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/PatchedTriage'
            example: {}
      security:
      - token: []
      - cookieAuth: []
      - {}
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Alert'
          description: OK.
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused. The message says why.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The server is busy or cannot store anything. Try again after
            `Retry-After` seconds.
      summary: Triage alert
  /api/v1/comparisons/{id}/:
    get:
      operationId: get_comparison
      description: The comparison. Its figures never change.
      parameters:
      - in: path
        name: id
        schema:
          type: string
        required: true
        description: The last part of the address of its page.
      tags:
      - comparisons
      security:
      - token: []
      - cookieAuth: []
      - {}
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Comparison'
          description: OK.
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused. The message says why.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The server is busy or cannot store anything. Try again after
            `Retry-After` seconds.
      summary: Get comparison
    patch:
      operationId: edit_comparison
      description: Sets its title and notes (Markdown), and whether it is listed,
        pinned or shared.
      parameters:
      - in: path
        name: id
        schema:
          type: string
        required: true
        description: The last part of the address of its page.
      tags:
      - comparisons
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/PatchedComparisonDescription'
            example: {}
      security:
      - token: []
      - cookieAuth: []
      - {}
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Comparison'
          description: OK.
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused. The message says why.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The server is busy or cannot store anything. Try again after
            `Retry-After` seconds.
      summary: Edit comparison
    delete:
      operationId: delete_comparison
      description: Deletes it for good. Its link then answers 410.
      parameters:
      - in: path
        name: id
        schema:
          type: string
        required: true
        description: The last part of the address of its page.
      tags:
      - comparisons
      security:
      - token: []
      - cookieAuth: []
      - {}
      responses:
        '204':
          description: Done.
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused. The message says why.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The server is busy or cannot store anything. Try again after
            `Retry-After` seconds.
      summary: Delete comparison
  /api/v1/comparisons/{id}/cells/{index}/:
    get:
      operationId: get_comparison_cell
      description: A cell's test in plain words, and the first 1,000 runs of each
        side.
      parameters:
      - in: path
        name: id
        schema:
          type: string
        required: true
        description: The last part of the address of its page.
      - in: path
        name: index
        schema:
          type: integer
        description: Its place in `cells`, from 0.
        required: true
      tags:
      - comparisons
      security:
      - token: []
      - cookieAuth: []
      - {}
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Evidence'
          description: OK.
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused. The message says why.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The server is busy or cannot store anything. Try again after
            `Retry-After` seconds.
      summary: Get comparison cell
  /api/v1/comparisons/{id}/cells/{index}/profile/:
    get:
      operationId: get_cell_profile
      description: Functions by their own time, largest change first, and the tree
        of their callers.
      parameters:
      - in: path
        name: id
        schema:
          type: string
        required: true
        description: The last part of the address of its page.
      - in: path
        name: index
        schema:
          type: integer
        description: Its place in `cells`, from 0.
        required: true
      tags:
      - comparisons
      security:
      - token: []
      - cookieAuth: []
      - {}
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ProfileDifference'
          description: OK.
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused. The message says why.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The server is busy or cannot store anything. Try again after
            `Retry-After` seconds.
      summary: Get cell profile
  /api/v1/comparisons/{id}/charts/:
    get:
      operationId: list_comparison_charts
      description: The charts that suit this comparison, in the order of its page.
      parameters:
      - in: path
        name: id
        schema:
          type: string
        required: true
        description: The last part of the address of its page.
      - in: query
        name: metric
        schema:
          type: string
        description: One of those compared. By default the first.
      tags:
      - comparisons
      security:
      - token: []
      - cookieAuth: []
      - {}
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Charts'
          description: OK.
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused. The message says why.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The server is busy or cannot store anything. Try again after
            `Retry-After` seconds.
      summary: List comparison charts
  /api/v1/comparisons/{id}/charts/{name}/:
    get:
      operationId: get_comparison_chart
      description: One chart as a Plotly figure, coloured for a white background.
      parameters:
      - in: path
        name: id
        schema:
          type: string
        required: true
        description: The last part of the address of its page.
      - in: query
        name: metric
        schema:
          type: string
        description: One of those compared. By default the first.
      - in: path
        name: name
        schema:
          type: string
        description: From the list of charts.
        required: true
      tags:
      - comparisons
      security:
      - token: []
      - cookieAuth: []
      - {}
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Figure'
          description: OK.
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused. The message says why.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The server is busy or cannot store anything. Try again after
            `Retry-After` seconds.
      summary: Get comparison chart
  /api/v1/comparisons/{id}/export.csv:
    get:
      operationId: export_comparison_csv
      description: A row for each cell, with its figures at full precision.
      parameters:
      - in: query
        name: against
        schema:
          type: string
          enum:
          - baseline
          - previous
        description: 'For ordered variants: what each is compared with. By default
          as in the spec.'
      - in: path
        name: id
        schema:
          type: string
        required: true
        description: The last part of the address of its page.
      tags:
      - comparisons
      security:
      - token: []
      - cookieAuth: []
      - {}
      responses:
        '200':
          content:
            text/csv:
              schema:
                type: string
          description: OK.
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused. The message says why.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The server is busy or cannot store anything. Try again after
            `Retry-After` seconds.
      summary: Export comparison csv
  /api/v1/comparisons/{id}/export.html:
    get:
      operationId: export_comparison_html
      description: The page as one file, with its charts. It needs no server and no
        network.
      parameters:
      - in: query
        name: against
        schema:
          type: string
          enum:
          - baseline
          - previous
        description: 'For ordered variants: what each is compared with. By default
          as in the spec.'
      - in: query
        name: fragment
        schema:
          type: boolean
        description: Only the finding, the warnings and the grid, for another page.
      - in: path
        name: id
        schema:
          type: string
        required: true
        description: The last part of the address of its page.
      tags:
      - comparisons
      security:
      - token: []
      - cookieAuth: []
      - {}
      responses:
        '200':
          content:
            text/html:
              schema:
                type: string
          description: OK.
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused. The message says why.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The server is busy or cannot store anything. Try again after
            `Retry-After` seconds.
      summary: Export comparison html
  /api/v1/comparisons/{id}/export.md:
    get:
      operationId: export_comparison_markdown
      description: A report for a pull request.
      parameters:
      - in: query
        name: against
        schema:
          type: string
          enum:
          - baseline
          - previous
        description: 'For ordered variants: what each is compared with. By default
          as in the spec.'
      - in: query
        name: brief
        schema:
          type: boolean
        description: Only the finding, the filters, the warnings and the grid.
      - in: path
        name: id
        schema:
          type: string
        required: true
        description: The last part of the address of its page.
      tags:
      - comparisons
      security:
      - token: []
      - cookieAuth: []
      - {}
      responses:
        '200':
          content:
            text/markdown:
              schema:
                type: string
          description: OK.
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused. The message says why.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The server is busy or cannot store anything. Try again after
            `Retry-After` seconds.
      summary: Export comparison markdown
  /api/v1/comparisons/{id}/export.svg:
    get:
      operationId: export_comparison_svg
      description: The grid as a picture, with its title, headline and legend.
      parameters:
      - in: query
        name: against
        schema:
          type: string
          enum:
          - baseline
          - previous
        description: 'For ordered variants: what each is compared with. By default
          as in the spec.'
      - in: path
        name: id
        schema:
          type: string
        required: true
        description: The last part of the address of its page.
      tags:
      - comparisons
      security:
      - token: []
      - cookieAuth: []
      - {}
      responses:
        '200':
          content:
            image/svg+xml:
              schema:
                type: string
          description: OK.
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused. The message says why.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The server is busy or cannot store anything. Try again after
            `Retry-After` seconds.
      summary: Export comparison svg
  /api/v1/comparisons/{id}/export.txt:
    get:
      operationId: export_comparison_text
      description: A report in aligned columns, for a mailing list or a terminal.
      parameters:
      - in: query
        name: against
        schema:
          type: string
          enum:
          - baseline
          - previous
        description: 'For ordered variants: what each is compared with. By default
          as in the spec.'
      - in: query
        name: brief
        schema:
          type: boolean
        description: Only the finding, the filters, the warnings and the grid.
      - in: path
        name: id
        schema:
          type: string
        required: true
        description: The last part of the address of its page.
      tags:
      - comparisons
      security:
      - token: []
      - cookieAuth: []
      - {}
      responses:
        '200':
          content:
            text/plain:
              schema:
                type: string
          description: OK.
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused. The message says why.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The server is busy or cannot store anything. Try again after
            `Retry-After` seconds.
      summary: Export comparison text
  /api/v1/comparisons/{id}/refresh/:
    post:
      operationId: refresh_comparison
      description: Asks the same question of today's runs. The answer is a new comparison.
      parameters:
      - in: path
        name: id
        schema:
          type: string
        required: true
        description: The last part of the address of its page.
      tags:
      - comparisons
      security:
      - token: []
      - cookieAuth: []
      - {}
      responses:
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Comparison'
          description: Created.
        '202':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Comparison'
          description: Still pending. Ask at the address in `Location` until it is
            done.
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused. The message says why.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The server is busy or cannot store anything. Try again after
            `Retry-After` seconds.
      summary: Refresh comparison
  /api/v1/comparisons/{id}/runs/:
    get:
      operationId: list_comparison_runs
      description: The runs in its grid, as they were when it was made.
      parameters:
      - in: query
        name: cursor
        schema:
          type: integer
          minimum: 0
        description: From `next`.
      - in: path
        name: id
        schema:
          type: string
        required: true
        description: The last part of the address of its page.
      - in: query
        name: limit
        schema:
          type: integer
          minimum: 1
        description: Results a page.
      tags:
      - comparisons
      security:
      - token: []
      - cookieAuth: []
      - {}
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/FrozenRunPage'
          description: OK.
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused. The message says why.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The server is busy or cannot store anything. Try again after
            `Retry-After` seconds.
      summary: List comparison runs
  /api/v1/projects/:
    get:
      operationId: list_projects
      description: The public projects, and those that the token may read.
      tags:
      - projects
      security:
      - token: []
      - cookieAuth: []
      - {}
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Projects'
          description: OK.
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused. The message says why.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The server is busy or cannot store anything. Try again after
            `Retry-After` seconds.
      summary: List projects
  /api/v1/projects/{project}/:
    get:
      operationId: get_project
      description: A project's description, its own metrics and its acknowledged differences.
      parameters:
      - in: path
        name: project
        schema:
          type: string
        required: true
        description: The project's name.
      tags:
      - projects
      security:
      - token: []
      - cookieAuth: []
      - {}
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Project'
          description: OK.
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused. The message says why.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The server is busy or cannot store anything. Try again after
            `Retry-After` seconds.
      summary: Get project
    patch:
      operationId: edit_project
      description: An editor may acknowledge differences. The rest is for an owner.
      parameters:
      - in: path
        name: project
        schema:
          type: string
        required: true
        description: The project's name.
      tags:
      - projects
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/PatchedProject'
            example: {}
      security:
      - token: []
      - cookieAuth: []
      - {}
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Project'
          description: OK.
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused. The message says why.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The server is busy or cannot store anything. Try again after
            `Retry-After` seconds.
      summary: Edit project
  /api/v1/projects/{project}/alerts/:
    get:
      operationId: list_alerts
      description: The alerts of all its watches, newest first.
      parameters:
      - in: query
        name: cursor
        schema:
          type: integer
          minimum: 0
        description: From `next`.
      - in: query
        name: limit
        schema:
          type: integer
          minimum: 1
        description: Results a page.
      - in: path
        name: project
        schema:
          type: string
        required: true
        description: The project's name.
      tags:
      - projects
      security:
      - token: []
      - cookieAuth: []
      - {}
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/AlertPage'
          description: OK.
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused. The message says why.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The server is busy or cannot store anything. Try again after
            `Retry-After` seconds.
      summary: List alerts
  /api/v1/projects/{project}/changes/:
    get:
      operationId: list_changes
      description: Who changed which runs, and when, newest first.
      parameters:
      - in: query
        name: cursor
        schema:
          type: integer
          minimum: 0
        description: From `next`.
      - in: query
        name: limit
        schema:
          type: integer
          minimum: 1
        description: Results a page.
      - in: path
        name: project
        schema:
          type: string
        required: true
        description: The project's name.
      tags:
      - runs
      security:
      - token: []
      - cookieAuth: []
      - {}
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ChangePage'
          description: OK.
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused. The message says why.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The server is busy or cannot store anything. Try again after
            `Retry-After` seconds.
      summary: List changes
  /api/v1/projects/{project}/comparisons/:
    get:
      operationId: list_comparisons
      description: The project's listed comparisons, newest first.
      parameters:
      - in: query
        name: cursor
        schema:
          type: integer
          minimum: 0
        description: From `next`.
      - in: query
        name: limit
        schema:
          type: integer
          minimum: 1
        description: Results a page.
      - in: path
        name: project
        schema:
          type: string
        required: true
        description: The project's name.
      tags:
      - comparisons
      security:
      - token: []
      - cookieAuth: []
      - {}
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ComparisonPage'
          description: OK.
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused. The message says why.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The server is busy or cannot store anything. Try again after
            `Retry-After` seconds.
      summary: List comparisons
    post:
      operationId: compare
      description: 'Starts a comparison: 201 with the result if it takes under a second,
        else 202.'
      parameters:
      - in: path
        name: project
        schema:
          type: string
        required: true
        description: The project's name.
      tags:
      - comparisons
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/ComparisonSpec'
            example:
              by:
              - pti
              baseline:
                pti: 'off'
              filter:
              - pti=on,off
              listed: false
        required: true
      security:
      - token: []
      - cookieAuth: []
      - {}
      responses:
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Comparison'
          description: Created.
        '202':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Comparison'
          description: Still pending. Ask at the address in `Location` until it is
            done.
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused. The message says why.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The server is busy or cannot store anything. Try again after
            `Retry-After` seconds.
      summary: Compare
  /api/v1/projects/{project}/dimensions/:
    get:
      operationId: get_dimensions
      description: The values and the metrics that the selected runs have, with counts.
      parameters:
      - in: query
        name: filter
        schema:
          type: array
          items:
            type: string
        description: '`pti=on`, `pti!=on`, `threads=1,8`, `workload=oltp_*`, `threads>=8`,
          `malloc=`. Repeat it for each; all must hold.'
        explode: true
      - in: query
        name: key
        schema:
          type: string
        description: Only this dimension or field.
      - in: query
        name: limit
        schema:
          type: integer
          minimum: 1
        description: The most values of a key. Of more, the newest are given.
      - in: path
        name: project
        schema:
          type: string
        required: true
        description: The project's name.
      - in: query
        name: search
        schema:
          type: string
        description: Only values with this, in either case.
      - in: query
        name: upload
        schema:
          type: string
        description: Only this upload's runs.
      tags:
      - runs
      security:
      - token: []
      - cookieAuth: []
      - {}
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Facets'
          description: OK.
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused. The message says why.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The server is busy or cannot store anything. Try again after
            `Retry-After` seconds.
      summary: Get dimensions
  /api/v1/projects/{project}/experiments/:
    get:
      operationId: list_experiments
      description: The project's experiments, newest first.
      parameters:
      - in: query
        name: cursor
        schema:
          type: integer
          minimum: 0
        description: From `next`.
      - in: query
        name: limit
        schema:
          type: integer
          minimum: 1
        description: Results a page.
      - in: path
        name: project
        schema:
          type: string
        required: true
        description: The project's name.
      tags:
      - projects
      security:
      - token: []
      - cookieAuth: []
      - {}
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ExperimentPage'
          description: OK.
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused. The message says why.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The server is busy or cannot store anything. Try again after
            `Retry-After` seconds.
      summary: List experiments
    post:
      operationId: report_progress
      description: An agent says how far it has got. The reply holds no result and
        no command.
      parameters:
      - in: path
        name: project
        schema:
          type: string
        required: true
        description: The project's name.
      tags:
      - projects
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Progress'
            example: {}
        required: true
      security:
      - token: []
      - cookieAuth: []
      - {}
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ProgressReceipt'
          description: OK.
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused. The message says why.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The server is busy or cannot store anything. Try again after
            `Retry-After` seconds.
      summary: Report progress
  /api/v1/projects/{project}/facts/:
    post:
      operationId: read_snapshot
      description: The facts that a snapshot gives, with the evidence for each. Nothing
        is stored.
      parameters:
      - in: path
        name: project
        schema:
          type: string
        required: true
        description: The project's name.
      tags:
      - uploads
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: {}
            example: {}
      security:
      - token: []
      - cookieAuth: []
      - {}
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Facts'
          description: OK.
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused. The message says why.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The server is busy or cannot store anything. Try again after
            `Retry-After` seconds.
      summary: Read snapshot
  /api/v1/projects/{project}/history/:
    get:
      operationId: get_history
      description: A metric over time or over an ordered dimension, with its steps
        and drifts.
      parameters:
      - in: query
        name: filter
        schema:
          type: array
          items:
            type: string
        description: '`pti=on`, `pti!=on`, `threads=1,8`, `workload=oltp_*`, `threads>=8`,
          `malloc=`. Repeat it for each; all must hold.'
        explode: true
      - in: query
        name: limit
        schema:
          type: integer
        description: 'The most series to return: 50.'
      - in: query
        name: margin
        schema:
          type: number
          format: double
        description: 'The smallest step to report: 0.02.'
      - in: query
        name: metric
        schema:
          type: string
        description: By default, as in a comparison.
      - in: query
        name: offset
        schema:
          type: integer
        description: How many series to pass over first.
      - in: query
        name: over
        schema:
          type: string
        description: '`started_at`, or a dimension: `kernel`.'
      - in: query
        name: per
        schema:
          type: string
          enum:
          - auto
          - batch
          - day
        description: What one point in time stands for.
      - in: path
        name: project
        schema:
          type: string
        required: true
        description: The project's name.
      - in: query
        name: split
        schema:
          type: array
          items:
            type: string
        description: The dimensions that tell series apart. By default they are found.
        explode: true
      tags:
      - history
      security:
      - token: []
      - cookieAuth: []
      - {}
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/History'
          description: OK.
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused. The message says why.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The server is busy or cannot store anything. Try again after
            `Retry-After` seconds.
      summary: Get history
  /api/v1/projects/{project}/hosts/:
    get:
      operationId: list_hosts
      description: Each host, with its latest facts and when it last reported.
      parameters:
      - in: path
        name: project
        schema:
          type: string
        required: true
        description: The project's name.
      tags:
      - hosts
      security:
      - token: []
      - cookieAuth: []
      - {}
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Hosts'
          description: OK.
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused. The message says why.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The server is busy or cannot store anything. Try again after
            `Retry-After` seconds.
      summary: List hosts
  /api/v1/projects/{project}/hosts/noise/:
    get:
      operationId: get_host_noise
      description: A host's noise by case and over time, and the smallest change that
        runs can show.
      parameters:
      - in: query
        name: host
        schema:
          type: string
        description: Its name.
        required: true
      - in: query
        name: metric
        schema:
          type: string
        description: By default, each run's main metric.
      - in: path
        name: project
        schema:
          type: string
        required: true
        description: The project's name.
      tags:
      - hosts
      security:
      - token: []
      - cookieAuth: []
      - {}
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/HostNoise'
          description: OK.
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused. The message says why.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The server is busy or cannot store anything. Try again after
            `Retry-After` seconds.
      summary: Get host noise
  /api/v1/projects/{project}/hosts/periods/:
    get:
      operationId: list_host_periods
      description: How a host's kernel, microcode and mitigations changed, oldest
        first.
      parameters:
      - in: query
        name: host
        schema:
          type: string
        description: Its name.
        required: true
      - in: path
        name: project
        schema:
          type: string
        required: true
        description: The project's name.
      tags:
      - hosts
      security:
      - token: []
      - cookieAuth: []
      - {}
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/HostPeriods'
          description: OK.
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused. The message says why.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The server is busy or cannot store anything. Try again after
            `Retry-After` seconds.
      summary: List host periods
  /api/v1/projects/{project}/hosts/rename/:
    post:
      operationId: rename_host
      description: |-
        Rename a host in its stored runs and in those that it uploads later.

        The name of another host merges the two, with the warning `hosts-merged`.
      parameters:
      - in: path
        name: project
        schema:
          type: string
        required: true
        description: The project's name.
      tags:
      - hosts
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Rename'
            example:
              host: ''
              name: ''
        required: true
      security:
      - token: []
      - cookieAuth: []
      - {}
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Renamed'
          description: OK.
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused. The message says why.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The server is busy or cannot store anything. Try again after
            `Retry-After` seconds.
      summary: Rename host
  /api/v1/projects/{project}/hosts/rename/undo/:
    post:
      operationId: undo_rename
      description: Undo a host's rename or merge, in stored runs and in later uploads.
      parameters:
      - in: path
        name: project
        schema:
          type: string
        required: true
        description: The project's name.
      tags:
      - hosts
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/UndoRename'
            example: {}
        required: true
      security:
      - token: []
      - cookieAuth: []
      - {}
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Renamed'
          description: OK.
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused. The message says why.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The server is busy or cannot store anything. Try again after
            `Retry-After` seconds.
      summary: Undo rename
  /api/v1/projects/{project}/runs/:
    get:
      operationId: list_runs
      description: Runs in order of arrival, excluded and failed ones too; at most
        10,000 a page.
      parameters:
      - in: query
        name: cursor
        schema:
          type: integer
          minimum: 0
        description: From `next`.
      - in: query
        name: filter
        schema:
          type: array
          items:
            type: string
        description: '`pti=on`, `pti!=on`, `threads=1,8`, `workload=oltp_*`, `threads>=8`,
          `malloc=`. Repeat it for each; all must hold.'
        explode: true
      - in: query
        name: limit
        schema:
          type: integer
          minimum: 1
        description: Results a page.
      - in: query
        name: newest_first
        schema:
          type: boolean
        description: Reverses the order, except among one upload's runs.
      - in: path
        name: project
        schema:
          type: string
        required: true
        description: The project's name.
      - in: query
        name: upload
        schema:
          type: string
        description: Only this upload's runs.
      tags:
      - runs
      security:
      - token: []
      - cookieAuth: []
      - {}
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/RunPage'
          description: OK.
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused. The message says why.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The server is busy or cannot store anything. Try again after
            `Retry-After` seconds.
      summary: List runs
  /api/v1/projects/{project}/runs/delete/:
    post:
      operationId: delete_runs
      description: Delete every run that passes the filters.
      parameters:
      - in: path
        name: project
        schema:
          type: string
        required: true
        description: The project's name.
      tags:
      - runs
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Selection'
            example:
              filter:
              - status=failed
              dry_run: true
        required: true
      security:
      - token: []
      - cookieAuth: []
      - {}
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Count'
          description: OK.
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused. The message says why.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The server is busy or cannot store anything. Try again after
            `Retry-After` seconds.
      summary: Delete runs
  /api/v1/projects/{project}/runs/edit/:
    post:
      operationId: edit_runs
      description: Exclude, relabel or annotate every run that passes the filters.
      parameters:
      - in: path
        name: project
        schema:
          type: string
        required: true
        description: The project's name.
      tags:
      - runs
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/BulkEdit'
            example:
              filter:
              - host=db1
              excluded: true
              reason: Noisy
              dry_run: true
        required: true
      security:
      - token: []
      - cookieAuth: []
      - {}
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Count'
          description: OK.
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused. The message says why.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The server is busy or cannot store anything. Try again after
            `Retry-After` seconds.
      summary: Edit runs
  /api/v1/projects/{project}/runs/export.csv:
    get:
      operationId: export_runs_csv
      description: 'A row for each run: its fields, then its dimensions, then its
        metrics.'
      parameters:
      - in: query
        name: filter
        schema:
          type: array
          items:
            type: string
        description: '`pti=on`, `pti!=on`, `threads=1,8`, `workload=oltp_*`, `threads>=8`,
          `malloc=`. Repeat it for each; all must hold.'
        explode: true
      - in: path
        name: project
        schema:
          type: string
        required: true
        description: The project's name.
      - in: query
        name: upload
        schema:
          type: string
        description: Only this upload's runs.
      tags:
      - runs
      security:
      - token: []
      - cookieAuth: []
      - {}
      responses:
        '200':
          content:
            text/csv:
              schema:
                type: string
          description: OK.
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused. The message says why.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The server is busy or cannot store anything. Try again after
            `Retry-After` seconds.
      summary: Export runs csv
  /api/v1/projects/{project}/runs/export.jsonl:
    get:
      operationId: export_runs_jsonl
      description: A line for each run, as in the list of runs.
      parameters:
      - in: query
        name: filter
        schema:
          type: array
          items:
            type: string
        description: '`pti=on`, `pti!=on`, `threads=1,8`, `workload=oltp_*`, `threads>=8`,
          `malloc=`. Repeat it for each; all must hold.'
        explode: true
      - in: path
        name: project
        schema:
          type: string
        required: true
        description: The project's name.
      - in: query
        name: upload
        schema:
          type: string
        description: Only this upload's runs.
      tags:
      - runs
      security:
      - token: []
      - cookieAuth: []
      - {}
      responses:
        '200':
          content:
            application/x-ndjson:
              schema:
                type: string
                format: binary
          description: OK.
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused. The message says why.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The server is busy or cannot store anything. Try again after
            `Retry-After` seconds.
      summary: Export runs jsonl
  /api/v1/projects/{project}/uploads/:
    get:
      operationId: list_uploads
      description: A project's uploads, newest first.
      parameters:
      - in: query
        name: cursor
        schema:
          type: integer
          minimum: 0
        description: From `next`.
      - in: query
        name: limit
        schema:
          type: integer
          minimum: 1
        description: Results a page.
      - in: path
        name: project
        schema:
          type: string
        required: true
        description: The project's name.
      tags:
      - uploads
      security:
      - token: []
      - cookieAuth: []
      - {}
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/UploadPage'
          description: OK.
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused. The message says why.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The server is busy or cannot store anything. Try again after
            `Retry-After` seconds.
      summary: List uploads
    post:
      operationId: upload
      description: Store a log, a table or an archive. The reply is 200 if nothing
        in it was new.
      parameters:
      - in: query
        name: blanks
        schema:
          type: string
        description: 'What a blank cell of a dimension means: above (the same as above)
          or missing.'
      - in: query
        name: column
        schema:
          type: array
          items:
            type: string
        description: HEADER:ROLE[:NAME] gives a column its role (dimension, metric,
          higher, lower, wide, sd, n, status, started_at, ignore) and its name.
      - in: query
        name: date_order
        schema:
          type: string
        description: 'The order of a date such as 01/02/2026: dmy, mdy or ymd.'
      - in: query
        name: decimal
        schema:
          type: string
        description: 'The decimal mark: point or comma.'
      - in: query
        name: dry_run
        schema:
          type: boolean
        description: 1 shows what would be stored, and stores nothing.
      - in: query
        name: header_row
        schema:
          type: string
        description: The number of the row that names the columns, counted from 1.
      - in: query
        name: label
        schema:
          type: array
          items:
            type: string
        description: KEY=VALUE, given to every run. Repeat it for each.
      - in: query
        name: labels_from
        schema:
          type: array
          items:
            type: string
        description: NAME or NAME:KEY,KEY is a JSON or KEY=VALUE file in the archive
          that labels the runs in and below its folder. In *.json, * is the log's
          name without its ending.
      - in: query
        name: metric
        schema:
          type: array
          items:
            type: string
        description: NAME:higher or NAME:lower declares a table's column as a metric.
      - in: query
        name: name
        schema:
          type: string
        description: The file's name or relative path.
      - in: query
        name: pattern
        schema:
          type: array
          items:
            type: string
        description: 'Turns paths into labels, as in {kernel}/{workload}.t{threads}.log.
          Repeat it for several: the first that fits a path is used.'
      - in: query
        name: pattern_depth
        schema:
          type: string
        description: How many folders of each path come before the pattern, or any.
      - in: query
        name: profiled
        schema:
          type: boolean
        description: Marks an agent's profiled run, so that a server that knows none
          refuses it.
      - in: path
        name: project
        schema:
          type: string
        required: true
        description: The project's name.
      - in: query
        name: range
        schema:
          type: string
        description: 'The cells of a workbook''s sheet to read, such as B3:F20, or
          whole columns: B:F.'
      - in: query
        name: replaces
        schema:
          type: string
        description: The id of an upload that this one corrects. Runs that only it
          has are deleted.
      - in: query
        name: separator
        schema:
          type: string
        description: 'What separates cells: comma, semicolon, tab, pipe or space.'
      - in: query
        name: sheet
        schema:
          type: array
          items:
            type: string
        description: The sheet of a workbook to read. Repeat it, or give *, to read
          several.
      - in: query
        name: tables
        schema:
          type: boolean
        description: 1 reads the tables inside an archive too.
      - in: query
        name: wide_dimension
        schema:
          type: string
        description: The dimension that the headers of a wide table are values of.
      - in: query
        name: wide_metric
        schema:
          type: string
        description: The metric that the cells of a wide table hold, such as qps.
      tags:
      - uploads
      requestBody:
        content:
          application/octet-stream:
            schema:
              type: string
              format: binary
          multipart/form-data:
            schema:
              type: object
              properties:
                file:
                  type: string
                  format: binary
                meta:
                  type: string
                  format: binary
                snapshot:
                  type: string
                  format: binary
                client_snapshot:
                  type: string
                  format: binary
                db:
                  type: string
                  format: binary
                samples:
                  type: string
                  format: binary
              required:
              - file
      security:
      - token: []
      - cookieAuth: []
      - {}
      responses:
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Receipt'
          description: Created.
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Receipt'
          description: OK.
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused. The message says why.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The server is busy or cannot store anything. Try again after
            `Retry-After` seconds.
      summary: Upload
  /api/v1/projects/{project}/uploads/several/:
    post:
      operationId: upload_several
      description: Store up to 100 small uploads, in order. One that is refused stops
        no other.
      parameters:
      - in: path
        name: project
        schema:
          type: string
        required: true
        description: The project's name.
      tags:
      - uploads
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/UploadGroup'
            example: {}
        required: true
      security:
      - token: []
      - cookieAuth: []
      - {}
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/UploadAnswers'
          description: OK.
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused. The message says why.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The server is busy or cannot store anything. Try again after
            `Retry-After` seconds.
      summary: Upload several
  /api/v1/projects/{project}/watches/:
    get:
      operationId: list_watches
      description: The project's watches, newest first.
      parameters:
      - in: query
        name: cursor
        schema:
          type: integer
          minimum: 0
        description: From `next`.
      - in: query
        name: limit
        schema:
          type: integer
          minimum: 1
        description: Results a page.
      - in: path
        name: project
        schema:
          type: string
        required: true
        description: The project's name.
      tags:
      - projects
      security:
      - token: []
      - cookieAuth: []
      - {}
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/WatchPage'
          description: OK.
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused. The message says why.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The server is busy or cannot store anything. Try again after
            `Retry-After` seconds.
      summary: List watches
    post:
      operationId: create_watch
      description: It judges the builds that are stored, and notifies only of later
        ones.
      parameters:
      - in: path
        name: project
        schema:
          type: string
        required: true
        description: The project's name.
      tags:
      - projects
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/WatchSpec'
            example: {}
      security:
      - token: []
      - cookieAuth: []
      - {}
      responses:
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Watch'
          description: Created.
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused. The message says why.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The server is busy or cannot store anything. Try again after
            `Retry-After` seconds.
      summary: Create watch
  /api/v1/projects/{project}/watches/{watch}/:
    get:
      operationId: get_watch
      description: A watch, and how far it has judged.
      parameters:
      - in: path
        name: project
        schema:
          type: string
        required: true
        description: The project's name.
      - in: path
        name: watch
        schema:
          type: string
        required: true
      tags:
      - projects
      security:
      - token: []
      - cookieAuth: []
      - {}
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Watch'
          description: OK.
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused. The message says why.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The server is busy or cannot store anything. Try again after
            `Retry-After` seconds.
      summary: Get watch
    patch:
      operationId: edit_watch
      description: Alerts that it still finds keep their triage.
      parameters:
      - in: path
        name: project
        schema:
          type: string
        required: true
        description: The project's name.
      - in: path
        name: watch
        schema:
          type: string
        required: true
      tags:
      - projects
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/PatchedWatchSpec'
            example: {}
      security:
      - token: []
      - cookieAuth: []
      - {}
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Watch'
          description: OK.
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused. The message says why.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The server is busy or cannot store anything. Try again after
            `Retry-After` seconds.
      summary: Edit watch
    delete:
      operationId: delete_watch
      description: With its alerts.
      parameters:
      - in: path
        name: project
        schema:
          type: string
        required: true
        description: The project's name.
      - in: path
        name: watch
        schema:
          type: string
        required: true
      tags:
      - projects
      security:
      - token: []
      - cookieAuth: []
      - {}
      responses:
        '204':
          description: Done.
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused. The message says why.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The server is busy or cannot store anything. Try again after
            `Retry-After` seconds.
      summary: Delete watch
  /api/v1/runs/{id}/:
    get:
      operationId: get_run
      description: A run, with the evidence for its facts and whatever else its tool
        reported.
      parameters:
      - in: path
        name: id
        schema:
          type: string
        required: true
        description: The last part of the address of its page.
      tags:
      - runs
      security:
      - token: []
      - cookieAuth: []
      - {}
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/RunInFull'
          description: OK.
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused. The message says why.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The server is busy or cannot store anything. Try again after
            `Retry-After` seconds.
      summary: Get run
    patch:
      operationId: edit_run
      description: Exclude, relabel or annotate a run. No permalink changes.
      parameters:
      - in: path
        name: id
        schema:
          type: string
        required: true
        description: The last part of the address of its page.
      tags:
      - runs
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/PatchedEdit'
            example: {}
      security:
      - token: []
      - cookieAuth: []
      - {}
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/RunInFull'
          description: OK.
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused. The message says why.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The server is busy or cannot store anything. Try again after
            `Retry-After` seconds.
      summary: Edit run
    delete:
      operationId: delete_run
      description: Delete a run. Sending its file again brings it back.
      parameters:
      - in: path
        name: id
        schema:
          type: string
        required: true
        description: The last part of the address of its page.
      tags:
      - runs
      security:
      - token: []
      - cookieAuth: []
      - {}
      responses:
        '204':
          description: Done.
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused. The message says why.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The server is busy or cannot store anything. Try again after
            `Retry-After` seconds.
      summary: Delete run
  /api/v1/runs/{id}/profiles/:
    get:
      operationId: list_profiles
      description: The profiles that were attached to the run.
      parameters:
      - in: path
        name: id
        schema:
          type: string
        required: true
        description: The last part of the address of its page.
      tags:
      - runs
      security:
      - token: []
      - cookieAuth: []
      - {}
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Profiles'
          description: OK.
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused. The message says why.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The server is busy or cannot store anything. Try again after
            `Retry-After` seconds.
      summary: List profiles
    post:
      operationId: attach_profile
      description: 'Attaches folded stacks or the output of `perf script`: 200 if
        the run had them.'
      parameters:
      - in: query
        name: duration_s
        schema:
          type: number
          format: double
        description: How long the recording took.
      - in: query
        name: frequency_hz
        schema:
          type: number
          format: double
        description: 'Samples a second on each CPU: the -F of `perf record`.'
      - in: path
        name: id
        schema:
          type: string
        required: true
        description: The last part of the address of its page.
      tags:
      - runs
      requestBody:
        content:
          application/octet-stream:
            schema:
              type: string
              format: binary
      security:
      - token: []
      - cookieAuth: []
      - {}
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Profile'
          description: OK.
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Profile'
          description: Created.
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused. The message says why.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The server is busy or cannot store anything. Try again after
            `Retry-After` seconds.
      summary: Attach profile
  /api/v1/runs/{id}/profiles/{profile}/:
    delete:
      operationId: remove_profile
      description: Removes an attached profile. Saved comparisons keep what they showed.
      parameters:
      - in: path
        name: id
        schema:
          type: string
        required: true
        description: The last part of the address of its page.
      - in: path
        name: profile
        schema:
          type: string
        required: true
      tags:
      - runs
      security:
      - token: []
      - cookieAuth: []
      - {}
      responses:
        '204':
          description: Done.
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused. The message says why.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The server is busy or cannot store anything. Try again after
            `Retry-After` seconds.
      summary: Remove profile
  /api/v1/runs/{id}/series/:
    get:
      operationId: get_series
      description: The tool's interval reports, and the load on the database's host.
      parameters:
      - in: path
        name: id
        schema:
          type: string
        required: true
        description: The last part of the address of its page.
      tags:
      - runs
      security:
      - token: []
      - cookieAuth: []
      - {}
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/RunSeries'
          description: OK.
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused. The message says why.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The server is busy or cannot store anything. Try again after
            `Retry-After` seconds.
      summary: Get series
  /api/v1/uploads/{id}/:
    get:
      operationId: get_upload
      description: What was received, and what became of it.
      parameters:
      - in: path
        name: id
        schema:
          type: string
        required: true
        description: The last part of the address of its page.
      tags:
      - uploads
      security:
      - token: []
      - cookieAuth: []
      - {}
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Upload'
          description: OK.
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused. The message says why.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The server is busy or cannot store anything. Try again after
            `Retry-After` seconds.
      summary: Get upload
    delete:
      operationId: delete_upload
      description: Delete an upload and its raw bytes, and undo what it did to the
        project's runs.
      parameters:
      - in: query
        name: dry_run
        schema:
          type: boolean
        description: 1 counts the runs, and deletes nothing.
      - in: path
        name: id
        schema:
          type: string
        required: true
        description: The last part of the address of its page.
      tags:
      - uploads
      security:
      - token: []
      - cookieAuth: []
      - {}
      responses:
        '204':
          description: Done.
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/UploadDeletion'
          description: OK.
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused. The message says why.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The server is busy or cannot store anything. Try again after
            `Retry-After` seconds.
      summary: Delete upload
  /api/v1/uploads/{id}/raw/:
    get:
      operationId: get_raw_upload
      description: The bytes as they were received, less any passwords.
      parameters:
      - in: path
        name: id
        schema:
          type: string
        required: true
        description: The last part of the address of its page.
      - in: query
        name: part
        schema:
          type: string
        description: '`file` unless given.'
      tags:
      - uploads
      security:
      - token: []
      - cookieAuth: []
      - {}
      responses:
        '200':
          content:
            application/octet-stream:
              schema:
                type: string
                format: binary
          description: OK.
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused. The message says why.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The server is busy or cannot store anything. Try again after
            `Retry-After` seconds.
      summary: Get raw upload
components:
  schemas:
    Alert:
      type: object
      properties:
        triage:
          enum:
          - open
          - expected
          - fixed
          - false-alarm
          type: string
        note:
          type: string
          maxLength: 2000
        link:
          type: string
          description: An address that starts with http:// or https://.
          maxLength: 2000
        id:
          type: string
        url:
          type: string
        watch:
          type: string
        headline:
          type: string
        kind:
          type: string
          description: step or drift.
        at:
          type: string
        previous:
          type: string
        direction:
          type: string
          description: worse or better.
        state:
          type: string
          description: suspected, confirmed, cleared or recovered.
        back_at:
          type: string
          nullable: true
          description: 'Once recovered: the first build at which the level was back.'
        withdrawn:
          type: boolean
          description: Cleared by a change to the runs.
        cells:
          type: array
          items:
            $ref: '#/components/schemas/MovedCell'
        changed:
          type: object
          additionalProperties:
            type: array
            items:
              type: string
          description: What rarely changes comes first.
        comparison:
          type: string
          nullable: true
        created_at:
          type: string
          format: date-time
      required:
      - at
      - back_at
      - cells
      - changed
      - comparison
      - created_at
      - direction
      - headline
      - id
      - kind
      - previous
      - state
      - url
      - watch
      - withdrawn
    AlertPage:
      type: object
      properties:
        next:
          type: string
          nullable: true
        results:
          type: array
          items:
            $ref: '#/components/schemas/Alert'
      required:
      - next
      - results
    Attached:
      type: object
      properties:
        id:
          type: string
        stack_count:
          type: integer
        cpu_s:
          type: number
          format: double
          nullable: true
        duration_s:
          type: number
          format: double
          nullable: true
        sender:
          type: string
        received_at:
          type: string
          format: date-time
      required:
      - cpu_s
      - duration_s
      - id
      - received_at
      - sender
      - stack_count
    AuditWarning:
      type: object
      properties:
        code:
          type: string
        message:
          type: string
        dimensions:
          type: array
          items:
            type: string
        variants:
          type: array
          items:
            type: object
            additionalProperties:
              type: string
        cells:
          type: integer
        run_count:
          type: integer
        runs:
          type: array
          items:
            type: string
      required:
      - code
      - message
    BulkEdit:
      type: object
      properties:
        filter:
          type: array
          items:
            type: string
          description: Required; an empty list is every run.
        dry_run:
          type: boolean
          description: Only count the runs.
        expected_count:
          type: integer
          description: Change nothing (409) unless this many runs match.
        excluded:
          type: boolean
        reason:
          type: string
          nullable: true
          maxLength: 2000
        labels:
          type: object
          additionalProperties: {}
          description: Merged; null removes a label.
        notes:
          type: string
          maxLength: 20000
        detach_snapshot:
          type: boolean
      required:
      - filter
    CaseNoise:
      type: object
      properties:
        case:
          type: object
          additionalProperties:
            type: string
        metric:
          type: string
        noise:
          type: number
          format: double
        noise_from:
          enum:
          - history
          - runs
          type: string
        builds:
          type: integer
        run_count:
          type: integer
        smallest_change:
          type: array
          items:
            type: number
            format: double
      required:
      - builds
      - case
      - metric
      - noise
      - noise_from
      - run_count
      - smallest_change
    Cell:
      type: object
      description: One variant against the baseline or the previous variant, at one
        row and one column.
      properties:
        metric:
          type: string
        row:
          type: object
          additionalProperties:
            type: string
        column:
          type: object
          additionalProperties:
            type: string
        variant:
          type: object
          additionalProperties:
            type: string
        baseline_n:
          type: integer
        baseline_runs:
          type: integer
        baseline_mean:
          type: number
          format: double
        baseline_cv:
          type: number
          format: double
          nullable: true
        n:
          type: integer
        runs:
          type: integer
        mean:
          type: number
          format: double
        cv:
          type: number
          format: double
          nullable: true
        sample:
          enum:
          - run
          - batch
          type: string
        ratio:
          type: number
          format: double
          nullable: true
        speedup:
          type: number
          format: double
          nullable: true
        ci_low:
          type: number
          format: double
          nullable: true
        ci_high:
          type: number
          format: double
          nullable: true
        p:
          type: number
          format: double
          nullable: true
        q:
          type: number
          format: double
          nullable: true
        verdict:
          enum:
          - better
          - worse
          - equivalent
          - inconclusive
          - untested
          type: string
        within_margin:
          type: boolean
          nullable: true
        runs_needed:
          type: integer
          nullable: true
        noise:
          type: number
          format: double
          nullable: true
        noise_from:
          enum:
          - runs
          - history
          - stated
          - null
          type: string
          nullable: true
        noise_origin:
          type: string
          nullable: true
        smallest_loss:
          type: number
          format: double
          nullable: true
        unpaired:
          type: integer
        baseline_latency_ms:
          type: number
          format: double
          nullable: true
        latency_ms:
          type: number
          format: double
          nullable: true
        reasons:
          type: array
          items:
            enum:
            - single-run
            - no-spread
            - no-pairs
            - zero-baseline
            - negative
            - zero-mean
            - unbounded
            - out-of-range
            - no-cells
            - no-repetitions
            - not-positive
            - short-history
            - shared-luck
            type: string
        flags:
          type: array
          items:
            enum:
            - confounded
            - mixed
            - one-batch
            - noisy
            - outlier
            - unstable
            - provisional
            type: string
      required:
      - baseline_cv
      - baseline_latency_ms
      - baseline_mean
      - baseline_n
      - baseline_runs
      - ci_high
      - ci_low
      - column
      - cv
      - flags
      - latency_ms
      - mean
      - metric
      - n
      - noise
      - noise_from
      - noise_origin
      - p
      - q
      - ratio
      - reasons
      - row
      - runs
      - runs_needed
      - sample
      - smallest_loss
      - speedup
      - unpaired
      - variant
      - verdict
      - within_margin
    Change:
      type: object
      properties:
        id:
          type: integer
          readOnly: true
        by:
          type: string
          maxLength: 200
        at:
          type: string
          format: date-time
          readOnly: true
        description:
          type: string
        filter: {}
        run:
          type: string
          maxLength: 32
        run_count:
          type: integer
          maximum: 9223372036854775807
          minimum: -9223372036854775808
          format: int64
        deleted:
          type: object
          additionalProperties: {}
          nullable: true
          description: 'What the deleted runs were: `run_count`, and up to 20 of their
            ids (`runs`), of their `uploads` and of each of their `dimensions`'' values.'
        can_be_undone:
          type: boolean
          description: True for a host's rename that stands.
      required:
      - at
      - by
      - can_be_undone
      - deleted
      - description
      - id
      - run_count
    ChangeAtConcurrency:
      type: object
      properties:
        metric:
          type: string
        variant:
          type: object
          additionalProperties:
            type: string
        cells:
          type: integer
        geomean:
          type: number
          format: double
          nullable: true
        ci_low:
          type: number
          format: double
          nullable: true
        ci_high:
          type: number
          format: double
          nullable: true
        repetitions:
          type: integer
        median:
          type: number
          format: double
          nullable: true
        min:
          type: number
          format: double
          nullable: true
        max:
          type: number
          format: double
          nullable: true
        worse_count:
          type: integer
        better_count:
          type: integer
        reasons:
          type: array
          items:
            enum:
            - single-run
            - no-spread
            - no-pairs
            - zero-baseline
            - negative
            - zero-mean
            - unbounded
            - out-of-range
            - no-cells
            - no-repetitions
            - not-positive
            - short-history
            - shared-luck
            type: string
        threads:
          type: string
      required:
      - better_count
      - cells
      - ci_high
      - ci_low
      - geomean
      - max
      - median
      - metric
      - min
      - reasons
      - repetitions
      - threads
      - variant
      - worse_count
    ChangePage:
      type: object
      properties:
        next:
          type: string
          nullable: true
        results:
          type: array
          items:
            $ref: '#/components/schemas/Change'
      required:
      - next
      - results
    ChangePoint:
      type: object
      properties:
        index:
          type: integer
        at:
          type: string
        before:
          type: number
          format: double
        after:
          type: number
          format: double
        ratio:
          type: number
          format: double
          nullable: true
        verdict:
          enum:
          - better
          - worse
          type: string
        state:
          enum:
          - suspected
          - confirmed
          - recovered
          type: string
        changed:
          type: array
          items:
            $ref: '#/components/schemas/DimensionChange'
        nearby:
          type: array
          items:
            $ref: '#/components/schemas/DimensionChange'
        finding:
          type: string
      required:
      - after
      - at
      - before
      - changed
      - finding
      - index
      - nearby
      - ratio
      - state
      - verdict
    Chart:
      type: object
      properties:
        name:
          type: string
        title:
          type: string
        caption:
          type: string
      required:
      - caption
      - name
      - title
    Charts:
      type: object
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/Chart'
      required:
      - results
    Column:
      type: object
      properties:
        header:
          type: string
        role:
          type: string
        name:
          type: string
        examples:
          type: array
          items:
            type: string
      required:
      - examples
      - header
      - name
      - role
    Comparison:
      type: object
      description: Until it is done, `cells`, `summaries` and `warnings` are empty
        and later keys absent.
      properties:
        id:
          type: string
        url:
          type: string
        project:
          type: string
          nullable: true
        status:
          enum:
          - pending
          - done
          - failed
          type: string
        error:
          type: object
          additionalProperties: {}
          nullable: true
        created_at:
          type: string
          format: date-time
        title:
          type: string
        shared:
          type: boolean
        shares_profiles:
          type: boolean
        listed:
          type: boolean
        pinned:
          type: boolean
        method_version:
          type: integer
        spec:
          $ref: '#/components/schemas/SpecDocument'
        headline:
          type: string
        finding:
          type: string
        method:
          type: string
        metrics:
          type: array
          items:
            $ref: '#/components/schemas/MetricEntry'
        latency_metric:
          type: string
          nullable: true
        variants:
          type: array
          items:
            $ref: '#/components/schemas/VariantEntry'
        compared_with:
          type: array
          items:
            type: integer
            nullable: true
        order:
          type: array
          items:
            type: integer
        baseline_builds:
          type: array
          items:
            type: string
        rows:
          type: array
          items:
            type: object
            additionalProperties:
              type: string
        columns:
          type: array
          items:
            type: object
            additionalProperties:
              type: string
        counts:
          $ref: '#/components/schemas/Counts'
        cells:
          type: array
          items:
            $ref: '#/components/schemas/Cell'
        unmatched:
          type: array
          items:
            $ref: '#/components/schemas/Unmatched'
        summaries:
          type: array
          items:
            $ref: '#/components/schemas/Summary'
        subtotals:
          type: array
          items:
            $ref: '#/components/schemas/Subtotal'
        geomeans:
          type: array
          items:
            $ref: '#/components/schemas/Geomean'
        steps:
          type: array
          items:
            $ref: '#/components/schemas/Step'
        trends:
          type: array
          items:
            $ref: '#/components/schemas/Trend'
        concurrency:
          $ref: '#/components/schemas/Concurrency'
        factors:
          $ref: '#/components/schemas/Factors'
        why:
          $ref: '#/components/schemas/Why'
        environment:
          type: array
          items:
            $ref: '#/components/schemas/EnvironmentEntry'
        warnings:
          type: array
          items:
            $ref: '#/components/schemas/AuditWarning'
        suggestions:
          type: array
          items:
            $ref: '#/components/schemas/Suggestion'
        notes:
          type: string
        outdated:
          type: boolean
      required:
      - cells
      - created_at
      - error
      - finding
      - id
      - listed
      - method_version
      - notes
      - outdated
      - pinned
      - project
      - shared
      - shares_profiles
      - spec
      - status
      - summaries
      - title
      - url
      - warnings
    ComparisonPage:
      type: object
      properties:
        next:
          type: string
          nullable: true
        results:
          type: array
          items:
            $ref: '#/components/schemas/ListedComparison'
      required:
      - next
      - results
    ComparisonSpec:
      type: object
      description: Only `by` is required. A title, notes or a place in the list need
        the right to edit.
      properties:
        by:
          type: array
          items:
            type: string
        baseline:
          type: object
          additionalProperties:
            type: string
          nullable: true
        metric:
          oneOf:
          - type: string
            nullable: true
          - type: array
            items:
              type: string
        rows:
          type: array
          items:
            type: string
          nullable: true
        columns:
          type: array
          items:
            type: string
          nullable: true
        filter:
          type: array
          items:
            type: string
        alpha:
          type: number
          format: double
        margin:
          type: number
          format: double
        test:
          enum:
          - welch
          - paired
          - auto
          type: string
        pair_by:
          type: array
          items:
            type: string
        sample:
          enum:
          - auto
          - run
          type: string
        subtotal:
          type: string
          nullable: true
        warmup_s:
          type: number
          format: double
          nullable: true
        syscalls_per_s:
          type: number
          format: double
          nullable: true
        noise:
          type: number
          format: double
          nullable: true
        sequential:
          type: boolean
          nullable: true
        last:
          type: integer
          nullable: true
        over:
          type: string
          nullable: true
        against:
          enum:
          - baseline
          - previous
          type: string
        title:
          type: string
        notes:
          type: string
        listed:
          type: boolean
      required:
      - by
    Concurrency:
      type: object
      description: Both lists are empty unless `threads` is a row or column with several
        values.
      properties:
        scaling:
          type: array
          items:
            $ref: '#/components/schemas/Scaling'
        changes:
          type: array
          items:
            $ref: '#/components/schemas/ChangeAtConcurrency'
      required:
      - changes
      - scaling
    Cost:
      type: object
      description: How a cost per operation differs from the baseline's.
      properties:
        metric:
          type: string
        unit:
          type: string
        variant:
          type: object
          additionalProperties:
            type: string
        cells:
          type: integer
        baseline_mean:
          type: number
          format: double
          nullable: true
        mean:
          type: number
          format: double
          nullable: true
        geomean:
          type: number
          format: double
          nullable: true
        agreeing_count:
          type: integer
        confirmed_count:
          type: integer
        changed_count:
          type: integer
        supporting_count:
          type: integer
        supporting_baseline_mean:
          type: number
          format: double
          nullable: true
        supporting_mean:
          type: number
          format: double
          nullable: true
        moved_with_result:
          type: boolean
      required:
      - agreeing_count
      - baseline_mean
      - cells
      - changed_count
      - confirmed_count
      - geomean
      - mean
      - metric
      - moved_with_result
      - supporting_baseline_mean
      - supporting_count
      - supporting_mean
      - unit
      - variant
    Count:
      type: object
      properties:
        run_count:
          type: integer
          description: Runs changed; in a dry run, runs that match.
        matched_count:
          type: integer
          description: Not in a dry run.
        warnings:
          type: array
          items:
            $ref: '#/components/schemas/Warning'
          description: Not in a dry run.
      required:
      - run_count
    CountedMetric:
      type: object
      properties:
        name:
          type: string
        unit:
          type: string
        direction:
          enum:
          - higher
          - lower
          type: string
        run_count:
          type: integer
      required:
      - direction
      - name
      - run_count
      - unit
    Counts:
      type: object
      description: Every run that the filters match is in exactly one of these.
      properties:
        runs:
          type: integer
        failed:
          type: integer
        incomplete:
          type: integer
        excluded:
          type: integer
        without_variant:
          type: integer
        without_metric:
          type: integer
      required:
      - excluded
      - failed
      - incomplete
      - runs
      - without_metric
      - without_variant
    Dimension:
      type: object
      properties:
        key:
          type: string
        values:
          type: array
          items:
            $ref: '#/components/schemas/Value'
        missing:
          type: integer
          description: Runs without the key.
        more:
          type: integer
          description: How many values are not listed.
      required:
      - key
      - missing
      - more
      - values
    DimensionChange:
      type: object
      properties:
        dimension:
          type: string
        before:
          type: string
        after:
          type: string
        at:
          type: string
      required:
      - after
      - at
      - before
      - dimension
    Effect:
      type: object
      description: '`dimension` at `level` against its baseline `reference`, with
        the other factor held `at`.'
      properties:
        metric:
          type: string
        ratio:
          type: number
          format: double
          nullable: true
        ci_low:
          type: number
          format: double
          nullable: true
        ci_high:
          type: number
          format: double
          nullable: true
        cells:
          type: array
          items:
            $ref: '#/components/schemas/FactorCell'
        finding:
          type: string
        dimension:
          type: string
        level:
          type: string
        reference:
          type: string
        at:
          type: object
          additionalProperties:
            type: string
      required:
      - at
      - cells
      - ci_high
      - ci_low
      - dimension
      - finding
      - level
      - metric
      - ratio
      - reference
    EnvironmentEntry:
      type: object
      description: One dimension across the variants. Entries come in the order of
        these roles.
      properties:
        dimension:
          type: string
        role:
          enum:
          - compared
          - differs
          - mixed
          - varies
          - same
          type: string
        acknowledged:
          type: boolean
        values:
          type: array
          items:
            type: array
            items:
              type: string
        more:
          type: array
          items:
            type: integer
      required:
      - acknowledged
      - dimension
      - more
      - role
      - values
    Error:
      type: object
      properties:
        code:
          type: string
        message:
          type: string
      required:
      - code
      - message
    Evidence:
      type: object
      properties:
        cell:
          $ref: '#/components/schemas/Cell'
        baseline_runs:
          type: array
          items:
            $ref: '#/components/schemas/FrozenRun'
        runs:
          type: array
          items:
            $ref: '#/components/schemas/FrozenRun'
        explanation:
          type: array
          items:
            type: string
      required:
      - baseline_runs
      - cell
      - explanation
      - runs
    Experiment:
      type: object
      properties:
        name:
          type: string
        url:
          type: string
        host:
          type: string
          nullable: true
        state:
          enum:
          - running
          - rebooting
          - silent
          - finished
          - stopped
          type: string
        reported:
          type: boolean
          description: False if it is known only from its runs.
        done:
          type: integer
          description: Runs made, the failed ones among them.
        failed:
          type: integer
        total:
          type: integer
        current:
          type: string
          nullable: true
        reason:
          type: string
          nullable: true
          description: Why it stopped.
        started_at:
          type: string
          format: date-time
        last_seen_at:
          type: string
          format: date-time
        expected_end_at:
          type: string
          format: date-time
          nullable: true
        comparison:
          type: string
          nullable: true
          description: Its permalink, once finished.
      required:
      - comparison
      - current
      - done
      - expected_end_at
      - failed
      - host
      - last_seen_at
      - name
      - reason
      - reported
      - started_at
      - state
      - total
      - url
    ExperimentPage:
      type: object
      properties:
        next:
          type: string
          nullable: true
        results:
          type: array
          items:
            $ref: '#/components/schemas/Experiment'
      required:
      - next
      - results
    Explanation:
      type: object
      description: What a variant's result goes with. It is never proof of a cause.
      properties:
        variant:
          type: object
          additionalProperties:
            type: string
        varied:
          type: array
          items:
            type: string
        cost:
          type: string
          nullable: true
        finding:
          type: string
      required:
      - cost
      - finding
      - variant
      - varied
    Facets:
      type: object
      properties:
        run_count:
          type: integer
        dimensions:
          type: array
          items:
            $ref: '#/components/schemas/Dimension'
        run_fields:
          type: array
          items:
            $ref: '#/components/schemas/Dimension'
          description: Status, exclusion, newest experiments.
        metrics:
          type: array
          items:
            $ref: '#/components/schemas/CountedMetric'
      required:
      - dimensions
      - metrics
      - run_count
      - run_fields
    FactorCell:
      type: object
      properties:
        row:
          type: object
          additionalProperties:
            type: string
        column:
          type: object
          additionalProperties:
            type: string
        ratio:
          type: number
          format: double
          nullable: true
        ci_low:
          type: number
          format: double
          nullable: true
        ci_high:
          type: number
          format: double
          nullable: true
      required:
      - ci_high
      - ci_low
      - column
      - ratio
      - row
    Factors:
      type: object
      description: Both lists are empty unless `by` has two dimensions.
      properties:
        effects:
          type: array
          items:
            $ref: '#/components/schemas/Effect'
        interactions:
          type: array
          items:
            $ref: '#/components/schemas/Interaction'
      required:
      - effects
      - interactions
    Facts:
      type: object
      properties:
        facts:
          type: object
          additionalProperties:
            type: string
        evidence:
          type: object
          additionalProperties:
            type: string
      required:
      - evidence
      - facts
    Figure:
      type: object
      description: What plotly.js and Python's `plotly.graph_objects.Figure` take.
      properties:
        data:
          type: array
          items:
            type: object
            additionalProperties: {}
        layout:
          type: object
          additionalProperties: {}
      required:
      - data
      - layout
    File:
      type: object
      properties:
        path:
          type: string
        outcome:
          enum:
          - read
          - no-runs
          - skipped
          - refused
          type: string
        format:
          type: string
        run_count:
          type: integer
        reason:
          type: string
      required:
      - format
      - outcome
      - path
      - reason
      - run_count
    Frame:
      type: object
      description: A function at one place in the tree, with all that it calls. Its
        callees follow it.
      properties:
        name:
          type: string
        kernel:
          type: boolean
        depth:
          type: integer
        baseline_share:
          type: number
          format: double
        share:
          type: number
          format: double
      required:
      - baseline_share
      - depth
      - kernel
      - name
      - share
    FrozenRun:
      type: object
      properties:
        id:
          type: string
        variant:
          type: object
          additionalProperties:
            type: string
        row:
          type: object
          additionalProperties:
            type: string
        column:
          type: object
          additionalProperties:
            type: string
        experiment:
          type: string
          nullable: true
        batch:
          type: string
          nullable: true
        repetition:
          type: string
          nullable: true
        n:
          type: integer
        sd:
          type: object
          additionalProperties:
            type: number
            format: double
        metrics:
          type: object
          additionalProperties:
            type: number
            format: double
        dimensions:
          type: object
          additionalProperties:
            type: string
      required:
      - batch
      - column
      - dimensions
      - experiment
      - id
      - metrics
      - n
      - repetition
      - row
      - sd
      - variant
    FrozenRunPage:
      type: object
      properties:
        next:
          type: string
          nullable: true
        results:
          type: array
          items:
            $ref: '#/components/schemas/FrozenRun'
      required:
      - next
      - results
    Function:
      type: object
      description: Its own time, without that of the functions that it calls.
      properties:
        name:
          type: string
        kernel:
          type: boolean
        baseline_share:
          type: number
          format: double
        share:
          type: number
          format: double
        baseline_us_per_op:
          type: number
          format: double
          nullable: true
        us_per_op:
          type: number
          format: double
          nullable: true
      required:
      - baseline_share
      - baseline_us_per_op
      - kernel
      - name
      - share
      - us_per_op
    Geomean:
      type: object
      description: The geometric mean of the ratios of one variant's cells. It has
        no test.
      properties:
        metric:
          type: string
        variant:
          type: object
          additionalProperties:
            type: string
        at:
          type: object
          additionalProperties:
            type: string
        ratio:
          type: number
          format: double
        speedup:
          type: number
          format: double
      required:
      - at
      - metric
      - ratio
      - speedup
      - variant
    GroupedUpload:
      type: object
      properties:
        query:
          type: string
          default: ''
          description: As in a single upload's address, less `dry_run`.
        name:
          type: string
          default: ''
          description: The file's name.
        parts:
          type: object
          additionalProperties:
            type: integer
            minimum: 0
          description: For `file` and each other part of a single upload, its place
            in `contents`.
      required:
      - parts
    History:
      type: object
      properties:
        metric:
          $ref: '#/components/schemas/MetricEntry'
        over:
          type: string
        split:
          type: array
          items:
            type: string
        filter:
          type: array
          items:
            type: string
        per:
          enum:
          - day
          - batch
          - null
          type: string
          nullable: true
        margin:
          type: number
          format: double
        run_count:
          type: integer
        series_count:
          type: integer
        series:
          type: array
          items:
            $ref: '#/components/schemas/HistorySeries'
        changes:
          type: array
          items:
            $ref: '#/components/schemas/SharedChange'
        warnings:
          type: array
          items:
            $ref: '#/components/schemas/AuditWarning'
      required:
      - changes
      - filter
      - margin
      - metric
      - over
      - per
      - run_count
      - series
      - series_count
      - split
      - warnings
    HistorySeries:
      type: object
      properties:
        series:
          type: object
          additionalProperties:
            type: string
        name:
          type: string
        points:
          type: array
          items:
            $ref: '#/components/schemas/Point'
        change_points:
          type: array
          items:
            $ref: '#/components/schemas/ChangePoint'
        suspected:
          allOf:
          - $ref: '#/components/schemas/ChangePoint'
          nullable: true
        drifts:
          type: array
          items:
            $ref: '#/components/schemas/SeriesDrift'
        stopped:
          type: string
          nullable: true
      required:
      - change_points
      - drifts
      - name
      - points
      - series
      - stopped
      - suspected
    Host:
      type: object
      properties:
        name:
          type: string
        run_count:
          type: integer
        last_reported_at:
          type: string
          format: date-time
        facts:
          type: object
          additionalProperties:
            type: string
      required:
      - facts
      - last_reported_at
      - name
      - run_count
    HostNoise:
      type: object
      properties:
        host:
          type: string
        runs:
          type: array
          items:
            type: integer
        results:
          type: array
          items:
            $ref: '#/components/schemas/CaseNoise'
        over_time:
          type: array
          items:
            $ref: '#/components/schemas/NoiseStretch'
      required:
      - host
      - over_time
      - results
      - runs
    HostPeriods:
      type: object
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/Period'
      required:
      - results
    Hosts:
      type: object
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/Host'
      required:
      - results
    Interaction:
      type: object
      description: Both changes together, against the product of each alone. 1 means
        that they just add up.
      properties:
        metric:
          type: string
        ratio:
          type: number
          format: double
          nullable: true
        ci_low:
          type: number
          format: double
          nullable: true
        ci_high:
          type: number
          format: double
          nullable: true
        cells:
          type: array
          items:
            $ref: '#/components/schemas/FactorCell'
        finding:
          type: string
        variant:
          type: object
          additionalProperties:
            type: string
      required:
      - cells
      - ci_high
      - ci_low
      - finding
      - metric
      - ratio
      - variant
    ListedComparison:
      type: object
      properties:
        id:
          type: string
        url:
          type: string
        project:
          type: string
          nullable: true
        status:
          enum:
          - pending
          - done
          - failed
          type: string
        error:
          type: object
          additionalProperties: {}
          nullable: true
        created_at:
          type: string
          format: date-time
        title:
          type: string
        shared:
          type: boolean
        shares_profiles:
          type: boolean
        listed:
          type: boolean
        pinned:
          type: boolean
        finding:
          type: string
      required:
      - created_at
      - error
      - finding
      - id
      - listed
      - pinned
      - project
      - shared
      - shares_profiles
      - status
      - title
      - url
    MetricEntry:
      type: object
      properties:
        name:
          type: string
        unit:
          type: string
        direction:
          enum:
          - higher
          - lower
          type: string
      required:
      - direction
      - name
      - unit
    MovedCell:
      type: object
      properties:
        metric:
          type: string
        row:
          type: object
          additionalProperties:
            type: string
        column:
          type: object
          additionalProperties:
            type: string
        ratio:
          type: number
          format: double
        recovered:
          type: boolean
      required:
      - column
      - metric
      - ratio
      - recovered
      - row
    NoiseStretch:
      type: object
      properties:
        first:
          type: string
        last:
          type: string
        builds:
          type: integer
        noise:
          type: number
          format: double
      required:
      - builds
      - first
      - last
      - noise
    PatchedComparisonDescription:
      type: object
      properties:
        title:
          type: string
          maxLength: 200
        notes:
          type: string
          maxLength: 100000
        shared:
          type: boolean
        shares_profiles:
          type: boolean
          description: Whether a shared link shows the profiles too.
        listed:
          type: boolean
          description: Show it in the project's lists.
        pinned:
          type: boolean
          description: The one pinned last is shown on the home page and the overview.
    PatchedEdit:
      type: object
      properties:
        excluded:
          type: boolean
        reason:
          type: string
          nullable: true
          maxLength: 2000
        labels:
          type: object
          additionalProperties: {}
          description: Merged; null removes a label.
        notes:
          type: string
          maxLength: 20000
        detach_snapshot:
          type: boolean
    PatchedProject:
      type: object
      properties:
        commit_url:
          type: string
          description: Such as https://example.org/db/commit/{commit}
          maxLength: 500
        commit_range_url:
          type: string
          description: Such as https://example.org/db/compare/{from}...{to}
          maxLength: 500
        name:
          type: string
          readOnly: true
        url:
          type: string
          readOnly: true
        title:
          type: string
          maxLength: 200
        description:
          type: string
          maxLength: 20000
        public:
          type: boolean
        metrics:
          type: object
          additionalProperties:
            enum:
            - higher
            - lower
            type: string
          readOnly: true
          description: The metrics that uploads declared, and which way is better.
        acknowledged:
          type: array
          items:
            type: string
            maxLength: 200
            pattern: ^[a-z][a-z0-9_.]*$
          description: Dimensions that are expected to differ between variants.
          maxItems: 500
    PatchedTriage:
      type: object
      properties:
        triage:
          enum:
          - open
          - expected
          - fixed
          - false-alarm
          type: string
        note:
          type: string
          maxLength: 2000
        link:
          type: string
          description: An address that starts with http:// or https://.
          maxLength: 2000
    PatchedWatchSpec:
      type: object
      description: Its fields' messages continue a sentence that starts with the field's
        name.
      properties:
        name:
          type: string
        filter:
          type: array
          items:
            type: string
        over:
          type: string
        metric:
          type: array
          items:
            type: string
        split:
          type: array
          items:
            type: string
        margin:
          type: number
          format: double
          maximum: 0.99
          minimum: 0
        quiet_s:
          type: number
          format: double
          maximum: 2592000
          minimum: 0
        channels:
          type: array
          items:
            type: string
        notify:
          type: array
          items:
            type: string
    Period:
      type: object
      properties:
        first_at:
          type: string
          format: date-time
        last_at:
          type: string
          format: date-time
        run_count:
          type: integer
        facts:
          type: object
          additionalProperties:
            type: string
        changes:
          type: object
          additionalProperties:
            type: array
            items:
              type: string
      required:
      - changes
      - facts
      - first_at
      - last_at
      - run_count
    PlanPart:
      type: object
      properties:
        title:
          type: string
          maxLength: 500
        text:
          type: string
          default: ''
          maxLength: 10000
      required:
      - title
    Point:
      type: object
      properties:
        at:
          type: string
        n:
          type: integer
        mean:
          type: number
          format: double
        cv:
          type: number
          format: double
          nullable: true
        run:
          type: string
      required:
      - at
      - cv
      - mean
      - n
      - run
    Prediction:
      type: object
      properties:
        syscalls_per_s:
          type: number
          format: double
        source:
          enum:
          - given
          - measured
          type: string
        row:
          type: object
          additionalProperties:
            type: string
        column:
          type: object
          additionalProperties:
            type: string
        overhead:
          type: number
          format: double
          nullable: true
      required:
      - column
      - overhead
      - row
      - source
      - syscalls_per_s
    PreviewedRun:
      type: object
      properties:
        status:
          enum:
          - ok
          - incomplete
          - failed
          type: string
        started_at:
          type: string
          format: date-time
          nullable: true
        experiment:
          type: string
          nullable: true
        batch:
          type: string
          nullable: true
        repetition:
          oneOf:
          - type: integer
          - type: string
          nullable: true
        dimensions:
          type: object
          additionalProperties:
            type: string
        metrics:
          type: object
          additionalProperties:
            type: number
            format: double
        n:
          type: integer
          description: How many runs a summary row stands for.
        sd:
          type: object
          additionalProperties:
            type: number
            format: double
          description: A summary row's standard deviations.
        interval_count:
          type: integer
        warnings:
          type: array
          items:
            $ref: '#/components/schemas/Warning'
      required:
      - batch
      - dimensions
      - experiment
      - interval_count
      - metrics
      - n
      - repetition
      - sd
      - started_at
      - status
      - warnings
    Profile:
      type: object
      properties:
        id:
          type: string
        stack_count:
          type: integer
        cpu_s:
          type: number
          format: double
          nullable: true
        duration_s:
          type: number
          format: double
          nullable: true
        sender:
          type: string
        received_at:
          type: string
          format: date-time
      required:
      - cpu_s
      - duration_s
      - id
      - received_at
      - sender
      - stack_count
    ProfileDifference:
      type: object
      properties:
        functions:
          type: array
          items:
            $ref: '#/components/schemas/Function'
        split:
          type: array
          items:
            $ref: '#/components/schemas/Function'
        stacks:
          type: array
          items:
            $ref: '#/components/schemas/Frame'
        baseline_us_per_op:
          type: number
          format: double
          nullable: true
        us_per_op:
          type: number
          format: double
          nullable: true
        baseline_samples:
          type: number
          format: double
          nullable: true
        samples:
          type: number
          format: double
          nullable: true
        warnings:
          type: array
          items:
            $ref: '#/components/schemas/ProfileWarning'
      required:
      - baseline_samples
      - baseline_us_per_op
      - functions
      - samples
      - split
      - stacks
      - us_per_op
      - warnings
    ProfileWarning:
      type: object
      properties:
        code:
          type: string
        message:
          type: string
      required:
      - code
      - message
    Profiles:
      type: object
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/Attached'
      required:
      - results
    Progress:
      type: object
      description: Other fields are ignored, so that a later agent can report to this
        server.
      properties:
        id:
          type: string
          description: The same in all its reports.
          maxLength: 100
        process:
          type: string
          description: New at each start of the agent.
          maxLength: 32
        sequence:
          type: integer
          maximum: 2147483647
          minimum: 0
          description: Rises with each report of a process.
        name:
          type: string
          maxLength: 2000
        is_named:
          type: boolean
          default: true
          description: Its runs' experiment is `name`.
        batches:
          type: array
          items:
            type: string
            maxLength: 2000
          maxItems: 100
        host:
          type: string
          default: ''
          maxLength: 2000
        state:
          enum:
          - running
          - rebooting
          - finished
          - stopped
          type: string
        done:
          type: integer
          maximum: 2147483647
          minimum: 0
          default: 0
        failed:
          type: integer
          maximum: 2147483647
          minimum: 0
          default: 0
        total:
          type: integer
          maximum: 2147483647
          minimum: 0
          default: 0
        current:
          type: string
          default: ''
          maxLength: 2000
        reason:
          type: string
          default: ''
          maxLength: 2000
        has_unsent_runs:
          type: boolean
          default: false
        started_at:
          type: string
          format: date-time
        seconds_left:
          type: integer
          maximum: 2147483647
          minimum: 0
          nullable: true
        interval_s:
          type: number
          format: double
          maximum: 31536000
          minimum: 0.1
          default: 30.0
        reboot_timeout_s:
          type: integer
          maximum: 2147483647
          minimum: 0
          default: 1800
        plan:
          type: array
          items:
            $ref: '#/components/schemas/PlanPart'
          maxItems: 200
        question:
          type: object
          additionalProperties: {}
          description: A comparison's spec; with `plan`.
        comparison:
          type: string
          default: ''
          maxLength: 20
      required:
      - id
      - name
      - process
      - sequence
      - state
    ProgressReceipt:
      type: object
      properties:
        url:
          type: string
          nullable: true
          description: Not for a routine report.
        needs_plan:
          type: boolean
      required:
      - needs_plan
      - url
    Project:
      type: object
      properties:
        commit_url:
          type: string
          description: Such as https://example.org/db/commit/{commit}
          maxLength: 500
        commit_range_url:
          type: string
          description: Such as https://example.org/db/compare/{from}...{to}
          maxLength: 500
        name:
          type: string
          readOnly: true
        url:
          type: string
          readOnly: true
        title:
          type: string
          maxLength: 200
        description:
          type: string
          maxLength: 20000
        public:
          type: boolean
        metrics:
          type: object
          additionalProperties:
            enum:
            - higher
            - lower
            type: string
          readOnly: true
          description: The metrics that uploads declared, and which way is better.
        acknowledged:
          type: array
          items:
            type: string
            maxLength: 200
            pattern: ^[a-z][a-z0-9_.]*$
          description: Dimensions that are expected to differ between variants.
          maxItems: 500
      required:
      - metrics
      - name
      - url
    Projects:
      type: object
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/Project'
      required:
      - results
    Receipt:
      type: object
      properties:
        id:
          type: string
          nullable: true
        url:
          type: string
          nullable: true
        format:
          type: string
        run_count:
          type: integer
          description: Runs that it added or completed.
        duplicate_count:
          type: integer
          description: Runs that were there already.
        warnings:
          type: array
          items:
            $ref: '#/components/schemas/Warning'
        files:
          type: array
          items:
            $ref: '#/components/schemas/File'
          description: What became of each file of an archive.
        columns:
          type: array
          items:
            $ref: '#/components/schemas/Column'
          description: How a table's columns were understood.
        runs:
          type: array
          items:
            $ref: '#/components/schemas/PreviewedRun'
          description: In a dry run, the first 1000 runs.
      required:
      - columns
      - duplicate_count
      - files
      - format
      - id
      - run_count
      - url
      - warnings
    Rename:
      type: object
      properties:
        host:
          type: string
          maxLength: 1000
        name:
          type: string
          description: The name to show from now on.
          maxLength: 1000
        merge:
          type: boolean
          default: true
          description: If false, change nothing (409) when another host has that name.
      required:
      - host
      - name
    Renamed:
      type: object
      properties:
        run_count:
          type: integer
        change:
          type: integer
          nullable: true
          description: Its id; null if none was made.
        warnings:
          type: array
          items:
            $ref: '#/components/schemas/Warning'
      required:
      - change
      - run_count
      - warnings
    Run:
      type: object
      properties:
        status:
          enum:
          - ok
          - incomplete
          - failed
          type: string
        started_at:
          type: string
          format: date-time
          nullable: true
        experiment:
          type: string
          nullable: true
        batch:
          type: string
          nullable: true
        repetition:
          oneOf:
          - type: integer
          - type: string
          nullable: true
        dimensions:
          type: object
          additionalProperties:
            type: string
        metrics:
          type: object
          additionalProperties:
            type: number
            format: double
        n:
          type: integer
          description: How many runs a summary row stands for.
        sd:
          type: object
          additionalProperties:
            type: number
            format: double
          description: A summary row's standard deviations.
        interval_count:
          type: integer
        warnings:
          type: array
          items:
            $ref: '#/components/schemas/Warning'
        id:
          type: string
        url:
          type: string
        upload:
          type: string
        excluded:
          type: boolean
        reason:
          type: string
          nullable: true
          description: Why it is excluded.
        notes:
          type: string
        labels:
          type: object
          additionalProperties:
            type: string
          description: The dimensions that a person supplied.
      required:
      - batch
      - dimensions
      - excluded
      - experiment
      - id
      - interval_count
      - labels
      - metrics
      - n
      - notes
      - reason
      - repetition
      - sd
      - started_at
      - status
      - upload
      - url
      - warnings
    RunInFull:
      type: object
      properties:
        status:
          enum:
          - ok
          - incomplete
          - failed
          type: string
        started_at:
          type: string
          format: date-time
          nullable: true
        experiment:
          type: string
          nullable: true
        batch:
          type: string
          nullable: true
        repetition:
          oneOf:
          - type: integer
          - type: string
          nullable: true
        dimensions:
          type: object
          additionalProperties:
            type: string
        metrics:
          type: object
          additionalProperties:
            type: number
            format: double
        n:
          type: integer
          description: How many runs a summary row stands for.
        sd:
          type: object
          additionalProperties:
            type: number
            format: double
          description: A summary row's standard deviations.
        interval_count:
          type: integer
        warnings:
          type: array
          items:
            $ref: '#/components/schemas/Warning'
        id:
          type: string
        url:
          type: string
        upload:
          type: string
        excluded:
          type: boolean
        reason:
          type: string
          nullable: true
          description: Why it is excluded.
        notes:
          type: string
        labels:
          type: object
          additionalProperties:
            type: string
          description: The dimensions that a person supplied.
        project:
          type: string
        error:
          type: string
          nullable: true
          description: The tool's words for a failure.
        path:
          type: string
          nullable: true
          description: Its file inside an archive.
        evidence:
          type: object
          additionalProperties:
            type: string
          description: By fact.
        histogram:
          type: array
          items:
            type: array
            items:
              type: number
              format: double
          description: Pairs of milliseconds and count.
        procedures:
          type: object
          additionalProperties:
            type: object
            additionalProperties: {}
        queries:
          type: object
          additionalProperties:
            type: number
            format: double
        counters:
          type: object
          additionalProperties:
            type: number
            format: double
      required:
      - batch
      - counters
      - dimensions
      - error
      - evidence
      - excluded
      - experiment
      - histogram
      - id
      - interval_count
      - labels
      - metrics
      - n
      - notes
      - path
      - procedures
      - project
      - queries
      - reason
      - repetition
      - sd
      - started_at
      - status
      - upload
      - url
      - warnings
    RunPage:
      type: object
      properties:
        next:
          type: string
          nullable: true
        results:
          type: array
          items:
            $ref: '#/components/schemas/Run'
      required:
      - next
      - results
    RunSeries:
      type: object
      description: Each has `seconds`, and columns of the same length. It is empty
        where there is no series.
      properties:
        series:
          type: object
          additionalProperties:
            type: array
            items:
              type: number
              format: double
              nullable: true
        host_series:
          type: object
          additionalProperties:
            type: array
            items:
              type: number
              format: double
              nullable: true
      required:
      - host_series
      - series
    Scaling:
      type: object
      description: One variant's throughput against concurrency, in one row.
      properties:
        metric:
          type: string
        row:
          type: object
          additionalProperties:
            type: string
        variant:
          type: object
          additionalProperties:
            type: string
        peak:
          type: number
          format: double
        peak_threads:
          type: string
        still_rising:
          type: boolean
        efficiency:
          type: number
          format: double
          nullable: true
        points:
          type: array
          items:
            $ref: '#/components/schemas/ScalingPoint'
      required:
      - efficiency
      - metric
      - peak
      - peak_threads
      - points
      - row
      - still_rising
      - variant
    ScalingPoint:
      type: object
      properties:
        threads:
          type: string
        mean:
          type: number
          format: double
        efficiency:
          type: number
          format: double
          nullable: true
      required:
      - efficiency
      - mean
      - threads
    Selection:
      type: object
      properties:
        filter:
          type: array
          items:
            type: string
          description: Required; an empty list is every run.
        dry_run:
          type: boolean
          description: Only count the runs.
        expected_count:
          type: integer
          description: Change nothing (409) unless this many runs match.
      required:
      - filter
    SeriesDrift:
      type: object
      properties:
        first:
          type: integer
        last:
          type: integer
        since:
          type: string
        at:
          type: string
        before:
          type: number
          format: double
        after:
          type: number
          format: double
        ratio:
          type: number
          format: double
          nullable: true
        verdict:
          enum:
          - better
          - worse
          type: string
        finding:
          type: string
      required:
      - after
      - at
      - before
      - finding
      - first
      - last
      - ratio
      - since
      - verdict
    SharedChange:
      type: object
      description: All the series that stepped the same way at one build, or that
        drifted the same way.
      properties:
        kind:
          enum:
          - step
          - drift
          type: string
        at:
          type: string
        previous:
          type: string
        verdict:
          enum:
          - better
          - worse
          type: string
        state:
          enum:
          - suspected
          - confirmed
          - recovered
          type: string
        series:
          type: array
          items:
            type: string
        measured:
          type: integer
        ratio:
          type: number
          format: double
          nullable: true
        changed:
          type: array
          items:
            $ref: '#/components/schemas/DimensionChange'
        headline:
          type: string
      required:
      - at
      - changed
      - headline
      - kind
      - measured
      - previous
      - ratio
      - series
      - state
      - verdict
    SpecDocument:
      type: object
      description: What was asked. In a finished comparison every default is filled
        in.
      properties:
        by:
          type: array
          items:
            type: string
        baseline:
          type: object
          additionalProperties:
            type: string
          nullable: true
        metric:
          oneOf:
          - type: string
            nullable: true
          - type: array
            items:
              type: string
        rows:
          type: array
          items:
            type: string
          nullable: true
        columns:
          type: array
          items:
            type: string
          nullable: true
        filter:
          type: array
          items:
            type: string
        alpha:
          type: number
          format: double
        margin:
          type: number
          format: double
        test:
          enum:
          - welch
          - paired
          - auto
          type: string
        pair_by:
          type: array
          items:
            type: string
        sample:
          enum:
          - auto
          - run
          type: string
        subtotal:
          type: string
          nullable: true
        warmup_s:
          type: number
          format: double
          nullable: true
        syscalls_per_s:
          type: number
          format: double
          nullable: true
        noise:
          type: number
          format: double
          nullable: true
        sequential:
          type: boolean
          nullable: true
        last:
          type: integer
          nullable: true
        over:
          type: string
          nullable: true
        against:
          enum:
          - baseline
          - previous
          type: string
      required:
      - against
      - alpha
      - baseline
      - by
      - columns
      - filter
      - last
      - margin
      - metric
      - noise
      - over
      - pair_by
      - rows
      - sample
      - sequential
      - subtotal
      - syscalls_per_s
      - test
      - warmup_s
    Step:
      type: object
      description: One of the ordered variants against the one before it.
      properties:
        metric:
          type: string
        variant:
          type: object
          additionalProperties:
            type: string
        previous:
          type: object
          additionalProperties:
            type: string
        rank:
          type: integer
          nullable: true
        cells:
          type: integer
        geomean:
          type: number
          format: double
          nullable: true
        worse:
          type: integer
        better:
          type: integer
        is_provisional:
          type: boolean
        row:
          type: object
          additionalProperties:
            type: string
        column:
          type: object
          additionalProperties:
            type: string
        ratio:
          type: number
          format: double
        speedup:
          type: number
          format: double
        ci_low:
          type: number
          format: double
          nullable: true
        ci_high:
          type: number
          format: double
          nullable: true
        verdict:
          enum:
          - better
          - worse
          - equivalent
          - inconclusive
          - untested
          type: string
        shape:
          enum:
          - cliff
          - jump
          - spike
          - gradual-decline
          - gradual-rise
          - flat
          - uneven
          - null
          type: string
          nullable: true
      required:
      - better
      - cells
      - ci_high
      - ci_low
      - column
      - geomean
      - is_provisional
      - metric
      - previous
      - rank
      - ratio
      - row
      - shape
      - speedup
      - variant
      - verdict
      - worse
    Subtotal:
      type: object
      properties:
        metric:
          type: string
        variant:
          type: object
          additionalProperties:
            type: string
        cells:
          type: integer
        geomean:
          type: number
          format: double
          nullable: true
        ci_low:
          type: number
          format: double
          nullable: true
        ci_high:
          type: number
          format: double
          nullable: true
        repetitions:
          type: integer
        median:
          type: number
          format: double
          nullable: true
        min:
          type: number
          format: double
          nullable: true
        max:
          type: number
          format: double
          nullable: true
        worse_count:
          type: integer
        better_count:
          type: integer
        reasons:
          type: array
          items:
            enum:
            - single-run
            - no-spread
            - no-pairs
            - zero-baseline
            - negative
            - zero-mean
            - unbounded
            - out-of-range
            - no-cells
            - no-repetitions
            - not-positive
            - short-history
            - shared-luck
            type: string
        group:
          type: object
          additionalProperties:
            type: string
      required:
      - better_count
      - cells
      - ci_high
      - ci_low
      - geomean
      - group
      - max
      - median
      - metric
      - min
      - reasons
      - repetitions
      - variant
      - worse_count
    Suggestion:
      type: object
      description: What to do next.
      properties:
        code:
          type: string
        message:
          type: string
        spec:
          type: object
          additionalProperties: {}
          nullable: true
      required:
      - code
      - message
      - spec
    Summary:
      type: object
      description: A variant as a whole.
      properties:
        metric:
          type: string
        variant:
          type: object
          additionalProperties:
            type: string
        cells:
          type: integer
        geomean:
          type: number
          format: double
          nullable: true
        ci_low:
          type: number
          format: double
          nullable: true
        ci_high:
          type: number
          format: double
          nullable: true
        repetitions:
          type: integer
        median:
          type: number
          format: double
          nullable: true
        min:
          type: number
          format: double
          nullable: true
        max:
          type: number
          format: double
          nullable: true
        worse_count:
          type: integer
        better_count:
          type: integer
        reasons:
          type: array
          items:
            enum:
            - single-run
            - no-spread
            - no-pairs
            - zero-baseline
            - negative
            - zero-mean
            - unbounded
            - out-of-range
            - no-cells
            - no-repetitions
            - not-positive
            - short-history
            - shared-luck
            type: string
        verdicts:
          type: object
          additionalProperties:
            type: integer
        finding:
          type: string
      required:
      - better_count
      - cells
      - ci_high
      - ci_low
      - finding
      - geomean
      - max
      - median
      - metric
      - min
      - reasons
      - repetitions
      - variant
      - verdicts
      - worse_count
    SyscallCost:
      type: object
      description: What a system-call microbenchmark says that a variant adds to each
        call.
      properties:
        row:
          type: object
          additionalProperties:
            type: string
        column:
          type: object
          additionalProperties:
            type: string
        variant:
          type: object
          additionalProperties:
            type: string
        added_ns:
          type: number
          format: double
        ci_low:
          type: number
          format: double
          nullable: true
        ci_high:
          type: number
          format: double
          nullable: true
        predictions:
          type: array
          items:
            $ref: '#/components/schemas/Prediction'
        finding:
          type: string
      required:
      - added_ns
      - ci_high
      - ci_low
      - column
      - finding
      - predictions
      - row
      - variant
    Trend:
      type: object
      description: A group of cells across the ordered variants. It has no test.
      properties:
        metric:
          type: string
        group:
          type: object
          additionalProperties:
            type: string
        name:
          type: string
        shape:
          enum:
          - cliff
          - jump
          - spike
          - gradual-decline
          - gradual-rise
          - flat
          - uneven
          - null
          type: string
          nullable: true
        besides:
          enum:
          - cliff
          - jump
          - spike
          - gradual-decline
          - gradual-rise
          - flat
          - uneven
          - null
          type: string
          nullable: true
        first:
          type: object
          additionalProperties:
            type: string
        last:
          type: object
          additionalProperties:
            type: string
        ratio:
          type: number
          format: double
          nullable: true
        points:
          type: array
          items:
            $ref: '#/components/schemas/TrendPoint'
      required:
      - besides
      - first
      - group
      - last
      - metric
      - name
      - points
      - ratio
      - shape
    TrendPoint:
      type: object
      description: The geometric mean and the range of a group's ratios to the baseline.
      properties:
        variant:
          type: object
          additionalProperties:
            type: string
        cells:
          type: integer
        ratio:
          type: number
          format: double
        min:
          type: number
          format: double
        max:
          type: number
          format: double
      required:
      - cells
      - max
      - min
      - ratio
      - variant
    UndoRename:
      type: object
      properties:
        change:
          type: integer
          maximum: 4611686018427387904
          minimum: 1
          format: int64
          description: The rename's id.
      required:
      - change
    Unmatched:
      type: object
      description: A cell with good runs on one side only.
      properties:
        metric:
          type: string
        row:
          type: object
          additionalProperties:
            type: string
        column:
          type: object
          additionalProperties:
            type: string
        variant:
          type: object
          additionalProperties:
            type: string
        missing:
          enum:
          - baseline
          - variant
          type: string
        n:
          type: integer
        mean:
          type: number
          format: double
        cv:
          type: number
          format: double
          nullable: true
        failed:
          type: integer
        incomplete:
          type: integer
      required:
      - column
      - cv
      - failed
      - incomplete
      - mean
      - metric
      - missing
      - n
      - row
      - variant
    Upload:
      type: object
      properties:
        id:
          type: string
          nullable: true
        url:
          type: string
          nullable: true
        format:
          type: string
        run_count:
          type: integer
          description: Runs that it added or completed.
        duplicate_count:
          type: integer
          description: Runs that were there already.
        warnings:
          type: array
          items:
            $ref: '#/components/schemas/Warning'
        files:
          type: array
          items:
            $ref: '#/components/schemas/File'
          description: What became of each file of an archive.
        name:
          type: string
        size:
          type: integer
        labels:
          type: object
          additionalProperties:
            type: string
        meta:
          type: object
          additionalProperties: {}
        sender:
          type: string
        received_at:
          type: string
          format: date-time
        replaced_by:
          type: string
          nullable: true
      required:
      - duplicate_count
      - files
      - format
      - id
      - labels
      - meta
      - name
      - received_at
      - replaced_by
      - run_count
      - sender
      - size
      - url
      - warnings
    UploadAnswer:
      type: object
      properties:
        status:
          type: integer
          description: The HTTP status that it would have had alone.
        receipt:
          $ref: '#/components/schemas/Receipt'
        error:
          $ref: '#/components/schemas/Error'
      required:
      - status
    UploadAnswers:
      type: object
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/UploadAnswer'
      required:
      - results
    UploadDeletion:
      type: object
      properties:
        deleted_count:
          type: integer
          description: Runs that no other upload holds.
        changed_count:
          type: integer
          description: Runs that move to another upload, or lose what this one added
            to them.
        restored_count:
          type: integer
          description: Runs that come back, because this upload had replaced theirs.
      required:
      - changed_count
      - deleted_count
      - restored_count
    UploadGroup:
      type: object
      properties:
        uploads:
          type: array
          items:
            $ref: '#/components/schemas/GroupedUpload'
          maxItems: 100
        contents:
          type: array
          items:
            type: string
          description: Bytes, in base64.
          maxItems: 5000
      required:
      - contents
      - uploads
    UploadPage:
      type: object
      properties:
        next:
          type: string
          nullable: true
        results:
          type: array
          items:
            $ref: '#/components/schemas/Upload'
      required:
      - next
      - results
    Value:
      type: object
      properties:
        value:
          type: string
        run_count:
          type: integer
      required:
      - run_count
      - value
    VariantEntry:
      type: object
      properties:
        variant:
          type: object
          additionalProperties:
            type: string
        name:
          type: string
        is_baseline:
          type: boolean
        runs:
          type: integer
        failed:
          type: integer
        incomplete:
          type: integer
        excluded:
          type: integer
      required:
      - excluded
      - failed
      - incomplete
      - is_baseline
      - name
      - runs
      - variant
    Warning:
      type: object
      description: It may have further keys, which depend on its code.
      properties:
        code:
          type: string
        message:
          type: string
      required:
      - code
      - message
    Watch:
      type: object
      properties:
        name:
          type: string
        url:
          type: string
        filter:
          type: array
          items:
            type: string
        over:
          type: string
          nullable: true
          description: As given, or as chosen.
        metric:
          type: array
          items:
            type: string
        split:
          type: array
          items:
            type: string
          description: The dimensions that tell its cells apart.
        margin:
          type: number
          format: double
        quiet_s:
          type: number
          format: double
        channels:
          type: array
          items:
            type: string
        notify:
          type: array
          items:
            type: string
        pending:
          type: boolean
          description: False once all finished builds are judged.
        health:
          type: string
          description: ok, learning, overdue, failing or error.
        message:
          type: string
        build_count:
          type: integer
        last_build:
          type: string
          nullable: true
        unfinished_build:
          type: string
          nullable: true
        overdue_at:
          type: string
          format: date-time
          nullable: true
      required:
      - build_count
      - channels
      - filter
      - health
      - last_build
      - margin
      - message
      - metric
      - name
      - notify
      - over
      - overdue_at
      - pending
      - quiet_s
      - split
      - unfinished_build
      - url
    WatchPage:
      type: object
      properties:
        next:
          type: string
          nullable: true
        results:
          type: array
          items:
            $ref: '#/components/schemas/Watch'
      required:
      - next
      - results
    WatchSpec:
      type: object
      description: Its fields' messages continue a sentence that starts with the field's
        name.
      properties:
        name:
          type: string
        filter:
          type: array
          items:
            type: string
        over:
          type: string
        metric:
          type: array
          items:
            type: string
        split:
          type: array
          items:
            type: string
        margin:
          type: number
          format: double
          maximum: 0.99
          minimum: 0
        quiet_s:
          type: number
          format: double
          maximum: 2592000
          minimum: 0
        channels:
          type: array
          items:
            type: string
        notify:
          type: array
          items:
            type: string
    Why:
      type: object
      properties:
        costs:
          type: array
          items:
            $ref: '#/components/schemas/Cost'
        explanations:
          type: array
          items:
            $ref: '#/components/schemas/Explanation'
        syscalls:
          type: array
          items:
            $ref: '#/components/schemas/SyscallCost'
      required:
      - costs
      - explanations
      - syscalls
  securitySchemes:
    cookieAuth:
      type: apiKey
      in: cookie
      name: sessionid
    token:
      type: http
      scheme: bearer
      description: A project's token, or a personal one.
tags:
- name: uploads
- name: comparisons
- name: history
- name: runs
- name: hosts
- name: projects
