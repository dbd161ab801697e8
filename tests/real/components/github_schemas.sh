# shellcheck shell=bash disable=SC2154
npm_file @octokit/graphql-schema 16.0.0 schema.graphql
export REAL_GITHUB_GRAPHQL="$installed"
npm_file @octokit/openapi 24.0.0 generated/api.github.com.json
export REAL_GITHUB_OPENAPI="$installed"
