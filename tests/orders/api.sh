# shellcheck shell=bash
# The responses of one instance of order_service. Runs inside examples/order_service/sandbox.sh.
source tests/examples/checks.sh

# write_token PASSWORD
write_token() {
    echo "{\"password\": \"$1\", \"expires_at\": $((EPOCHSECONDS + 600))}" >token.new
    mv token.new token.json
}

# send_request METHOD PATH [CURL_ARGUMENT...]: prints the status, Retry-After and the body.
send_request() {
    curl --disable --silent --noproxy '*' --max-time 30 --request "$1" "$url$2" "${@:3}" \
        --output body --write-out '%{http_code} [%header{retry-after}] '
    cat body
}

# put_order ID CUSTOMER ITEM QUANTITY
put_order() {
    send_request PUT "/orders/$1" --json "{\"customer\": $2, \"item\": $3, \"quantity\": $4}"
}

# post_payment KEY ORDER
post_payment() {
    send_request POST /payments --header "Idempotency-Key: $1" --json "{\"order\": $2}"
}

# assert_error STATUS CODE COMMAND...: the response is that error, without Retry-After.
assert_error() {
    assert_matches "${*:3}" "$1 \[\] \{\"error\": \"$2\".*" "$("${@:3}")"
}

# prints_text TEXT COMMAND...
prints_text() {
    [[ $("${@:2}") == *"$1"* ]]
}

assert_matches "a port out of range" "usage: .*" "$(order_service 65536 2>&1)"

run_redis_cli acl setuser orders on '>first' '~*' '&*' +@all >/dev/null
write_token first
LOCKED_URL="$LOCKED_URL&user=orders" REDIS_TOKEN_FILE=token.json order_service 0 >output &
service=$!
trap 'kill -KILL $service 2>/dev/null || true; rm -rf "$temporary_directory"' EXIT
wait_until grep -q listening output
url=$(grep -o 'http://127.0.0.1:.*' output)

order='200 \[\] \{"id": 1, "customer": 7, "item": 1, "quantity": 2, "cents": 900, "state": "open"\}'
assert_matches "an order" "$order" "$(put_order 1 7 1 2)"
assert_matches "a repeated order" "$order" "$(put_order 1 7 1 2)"
assert_matches "the stock" '200 \[\] \{"count": 99998, "price_cents": 450\}' "$(send_request GET /stock/1)"
assert_error 422 order_id_reused put_order 1 7 1 3
assert_error 409 out_of_stock put_order 2 7 1 99999
assert_error 409 out_of_stock put_order 2 7 1 9223372036854775807
assert_error 404 no_such_item put_order 2 7 3 1

receipt='202 \[\] \{"order": 1, "charge": 1\}'
assert_error 404 no_such_order post_payment "a'1" 2
assert_matches "a payment with the key of a rejected one" "$receipt" "$(post_payment "a'1" 1)"
wait_until prints_text '"state": "paid"' send_request GET /orders/1
assert_matches "a repeated payment" "$receipt" "$(post_payment "a'1" 1)"
assert_error 422 key_reused post_payment "a'1" 2
assert_error 409 order_not_open post_payment a2 1

for id in {11..20}; do
    assert_matches "an order within the rate" "200 .*" "$(put_order "$id" 8 1 1)"
done
assert_matches "an order over the rate" '429 \[([2-9]|[1-5][0-9]|60)\] \{"error": "rate_limited".*' \
    "$(put_order 21 8 1 1)"
export url
export -f send_request put_order
assert_matches "an order of a locked item" '409 \[1\] \{"error": "busy".*' \
    "$(lockedctl run stock:2 -- bash -c 'put_order 21 9 2 1')"

for quantity in 0 -1 1.5 '"1"' null '1, "extra": 1'; do
    assert_error 400 invalid_body put_order 2 7 1 "$quantity"
done
for quantity in '' 9223372036854775808 '1, "item": 2' $'"\xff"'; do
    assert_error 400 invalid_json put_order 2 7 1 "$quantity"
done
for key in '' 'a b' é "$(printf '%0129d' 0)"; do
    assert_error 400 invalid_key post_payment "$key" 1
done
for path in / /orders/ /orders/0 /orders/-1 /orders/1x /orders/1%00 /orders/9223372036854775808; do
    assert_error 404 no_such_path send_request GET $path
done
assert_error 400 invalid_body send_request PUT /orders/2
assert_error 400 invalid_body send_request PUT /orders/2 --json '[]'
assert_error 400 invalid_body post_payment a3 '"1"'
assert_error 404 no_such_order send_request GET /orders/2
assert_error 405 method_not_allowed send_request DELETE /orders/1
assert_error 405 method_not_allowed send_request GET /payments
assert_error 415 unsupported_type send_request PUT /orders/2 --data '{}'
printf '%4097s' '{}' >large.json
assert_error 413 body_too_large send_request PUT /orders/2 --json @large.json
assert_error 413 body_too_large send_request PUT /orders/2 --json @large.json \
    --header 'Transfer-Encoding: chunked'

run_redis_cli acl setuser orders resetpass '>second' >/dev/null
run_redis_cli client kill user orders >/dev/null
assert_matches "a revoked password" '503 \[1\] \{"error": "unavailable".*' "$(post_payment a4 11)"
write_token second
wait_until prints_text '202 [] {"order": 11, "charge": 2}' post_payment a4 11
wait_until prints_text '"state": "paid"' send_request GET /orders/11

kill $service
wait_for_processes $service
assert_matches "locks after the shutdown" 0 "$(run_redis_cli exists lock:worker lock:stock:1)"
