-- In stock and worker, token is the fencing token of the latest holder that claimed the row.
CREATE TABLE stock (
    item bigint PRIMARY KEY,
    price_cents bigint NOT NULL,
    count bigint NOT NULL CHECK (count >= 0),
    token bigint NOT NULL DEFAULT 0
);
INSERT INTO stock VALUES (1, 450, 100000), (2, 2900, 20000);

CREATE TABLE worker (token bigint NOT NULL);
INSERT INTO worker VALUES (0);

-- An order is open until it has a charge or is expired. It then never changes.
CREATE TABLE orders (
    id bigint PRIMARY KEY,
    customer bigint NOT NULL,
    item bigint NOT NULL REFERENCES stock,
    quantity bigint NOT NULL,
    cents bigint NOT NULL,
    deadline timestamptz NOT NULL,
    charge bigint,
    expired boolean NOT NULL DEFAULT false
);
CREATE INDEX ON orders (deadline) WHERE charge IS NULL AND NOT expired;

-- The card processor's records. Only cards.c uses them.
CREATE TABLE charges (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    reference text NOT NULL,
    order_id bigint NOT NULL,
    cents bigint NOT NULL,
    state text NOT NULL DEFAULT 'authorized' CHECK (state IN ('authorized', 'captured', 'voided'))
);
CREATE INDEX ON charges (reference);
CREATE INDEX ON charges (id) WHERE state = 'authorized';
