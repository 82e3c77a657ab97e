# Copy into .gitlab-ci.yml. Set the CI/CD variable SHADERPROOF_IMAGE to an image built
# from shaderproof's ci/Dockerfile.
shaders:
  image: $SHADERPROOF_IMAGE
  parallel: 4
  variables:
    GIT_SUBMODULE_STRATEGY: recursive
    SHADERPROOF_CACHE_DIR: $CI_PROJECT_DIR/.shaderproof-cache
  cache:
    key: shaderproof-$CI_NODE_INDEX
    paths: [.shaderproof-cache/]
    when: always
  script:
    # A shard may be empty (exit 4). The report job fails if all of them are.
    - shaderproof run --device llvmpipe --shard "$CI_NODE_INDEX/$CI_NODE_TOTAL" --out "shards/$CI_NODE_INDEX" || [ $? = 4 ]
  artifacts:
    when: always
    paths: [shards/]

shaders-report:
  image: $SHADERPROOF_IMAGE
  needs: [shaders]
  when: always
  script:
    - shaderproof report shards/* --out shaderproof-out --junit shaderproof-out/junit.xml
  artifacts:
    when: always
    paths: [shaderproof-out/]
    reports:
      junit: shaderproof-out/junit.xml
