# shellcheck shell=bash
expect 12.50 price 1250
expect -2.50 price -250
expect "300 300 300" shares 900 3
