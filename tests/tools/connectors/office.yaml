openapi: 3.0.3
info: {title: Office, version: 1.0}
servers:
  - url: /{version}
    variables: {version: {default: v1}}
paths:
  /staff/{id}:
    parameters:
      - {name: id, in: path, required: true, schema: {type: string}}
    get:
      operationId: getStaff
      summary: 查询员工的资料和部门
      parameters:
        - {name: id, in: query, schema: {type: integer}}
        - {name: tags, in: query, schema: {type: array, items: {type: string}}}
        - {name: fields, in: query, explode: false, schema: {type: array, items: {type: string}}}
        - {name: filter, in: query, style: deepObject, schema: {type: object}}
        - {name: country, in: query, schema: {type: string, enum: [NO, 2025-01-31, 12:30, 007]}}
        - $ref: '#/components/parameters/Trace'
        - {name: x_mishu_user, in: header, required: true, schema: {type: string}}
        - {name: x-api-key, in: header, required: true, schema: {type: string}}
        - {name: Idempotency-Key, in: header, schema: {type: string}}
        - {name: X-HTTP-Method-Override, in: header, schema: {type: string}}
    put:
      operationId: staff.replace
      requestBody:
        content:
          application/x-www-form-urlencoded:
            schema: {type: object}
    delete:
      summary: Remove a member of staff
  /teams:
    post:
      operationId: createTeam
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/Team'}
  /photos:
    post:
      operationId: uploadPhoto
      requestBody:
        content: {image/png: {}}
components:
  parameters:
    Trace: {name: X-Trace, in: header, schema: {type: string}}
  schemas:
    Record:
      properties:
        id: {type: integer, readOnly: true}
    Team:
      allOf:
        - $ref: '#/components/schemas/Record'
        - type: object
          required: [id, name]
          properties:
            name: {type: string, pattern: '^\p{L}+$'}
            size: {type: integer, minimum: 0, exclusiveMinimum: true, nullable: true}
            parent: {nullable: true, allOf: [{$ref: '#/components/schemas/Team'}]}
            teams: {type: array, items: {$ref: '#/components/schemas/Team'}}
