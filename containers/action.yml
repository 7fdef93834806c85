name: backporter
description: Carry a security fix onto a checkout, with the model's key and the build kept apart.

inputs:
  fix:
    description: A revision or a commit URL. For a series, one on each line, oldest first.
    required: true
  build:
    description: A shell line that builds the source. It has no network.
    required: true
  test:
    description: A shell line that runs the tests.
  cve-id:
    description: The flaw that the fix mends.
  source:
    description: The checkout. The backport is committed on its branch, and is not pushed.
    default: .
  upstream:
    description: A clone that holds the fix.
  packages:
    description: Debian packages that the checks need.
    default: build-essential
  require:
    description: The least assurance that commits, of review, equivalent and proven.
    default: review
  model:
    description: The model for conflicts that the rules leave. It is sent parts of the source.
  base-url:
    description: The root of the model's API.
  api-key:
    description: The model's key. Only the orchestrator's container gets it.

outputs:
  status:
    description: One of done, already_applied, needs_human, not_applicable and failed.
    value: ${{ steps.backport.outputs.status }}
  out:
    description: The folder with the result, the patches and the logs.
    value: ${{ steps.backport.outputs.out }}

runs:
  using: composite
  steps:
    - id: backport
      shell: bash
      run: '"$GITHUB_ACTION_PATH/action.sh"'
      env:
        FIX: ${{ inputs.fix }}
        BUILD: ${{ inputs.build }}
        TEST: ${{ inputs.test }}
        CVE_ID: ${{ inputs.cve-id }}
        SOURCE: ${{ inputs.source }}
        UPSTREAM: ${{ inputs.upstream }}
        PACKAGES: ${{ inputs.packages }}
        REQUIRE: ${{ inputs.require }}
        MODEL: ${{ inputs.model }}
        BASE_URL: ${{ inputs.base-url }}
        OPENAI_API_KEY: ${{ inputs.api-key }}
