#!/usr/bin/env bash
# demo.sh [PORT]: prints example requests, and serves with temporary servers until Ctrl-C.
set -euo pipefail
port=${1:-8080}
url=http://127.0.0.1:$port

cat <<END
Send these from another terminal. Ctrl-C stops the service and removes its data.

  # Place an order. More than 10 a minute for one customer get 429 with Retry-After.
  curl -i -X PUT $url/orders/1 --json '{"customer": 7, "item": 1, "quantity": 2}'

  # Pay. Repeating this returns the same charge.
  curl -i $url/payments -H 'Idempotency-Key: a1' --json '{"order": 1}'

  # The worker captures the charge, and the order becomes "paid".
  curl $url/orders/1
  curl $url/stock/1

END
exec "$(dirname "$0")/sandbox.sh" order_service "$port"
