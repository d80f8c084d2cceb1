-- Added to the service's schema: breakpoints, records of what happened, and the invariants.

-- The next statement that matches the pattern waits for advisory lock 1 before it changes anything.
CREATE TABLE breakpoint (pattern text);
CREATE FUNCTION wait_at_breakpoint() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM breakpoint WHERE pattern =
        (SELECT pattern FROM breakpoint WHERE current_query() LIKE pattern FOR UPDATE SKIP LOCKED);
    IF FOUND THEN
        PERFORM pg_advisory_xact_lock(1);
    END IF;
    RETURN NULL;
END $$;
CREATE TRIGGER breakpoint BEFORE UPDATE ON stock EXECUTE FUNCTION wait_at_breakpoint();
CREATE TRIGGER breakpoint BEFORE INSERT OR UPDATE ON orders EXECUTE FUNCTION wait_at_breakpoint();
CREATE TRIGGER breakpoint BEFORE INSERT ON charges EXECUTE FUNCTION wait_at_breakpoint();

-- Every write of a worker. Claims have a token, and updates of orders have none.
CREATE TABLE worker_writes (id bigserial PRIMARY KEY, instance text, token bigint);
CREATE FUNCTION record_worker_write() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO worker_writes (instance, token)
        VALUES (current_setting('application_name'), (to_jsonb(NEW) ->> 'token')::bigint);
    RETURN NULL;
END $$;
CREATE TRIGGER record AFTER UPDATE ON worker FOR EACH ROW EXECUTE FUNCTION record_worker_write();
CREATE TRIGGER record AFTER UPDATE ON orders FOR EACH ROW EXECUTE FUNCTION record_worker_write();

CREATE TABLE initial_stock AS SELECT * FROM stock;

-- The responses that clients received.
CREATE TABLE confirmed_orders (id bigint, item bigint, quantity bigint);
CREATE TABLE confirmed_charges (id bigint, reference text, order_id bigint);
CREATE TABLE incomplete_payments (reference text);

-- Empty at all times.
CREATE VIEW violations (description) AS
    SELECT format('the stock does not add up: item %s has %s and %s ordered, expected %s in total',
                  item, stock.count, ordered, initial_stock.count)
    FROM stock JOIN initial_stock USING (item),
        LATERAL (SELECT coalesce(sum(quantity), 0) AS ordered FROM orders
                 WHERE orders.item = stock.item AND NOT expired) AS totals
    WHERE stock.count + ordered <> initial_stock.count
UNION ALL
    SELECT format('a key has several charges: %s', reference)
    FROM charges GROUP BY reference HAVING count(*) > 1
UNION ALL
    SELECT format('charge %s is %s, which contradicts order %s', charges.id, state, orders.id)
    FROM charges JOIN orders ON orders.id = order_id JOIN stock USING (item)
    WHERE charges.cents <> quantity * price_cents
        OR state = 'captured' AND (expired OR charge IS DISTINCT FROM charges.id)
        OR state = 'voided' AND charge = charges.id
UNION ALL
    SELECT format('confirmed order %s is missing', id)
    FROM (TABLE confirmed_orders EXCEPT SELECT id, item, quantity FROM orders) AS missing
UNION ALL
    SELECT format('confirmed charge %s is missing', id)
    FROM (TABLE confirmed_charges EXCEPT SELECT id, reference, order_id FROM charges) AS missing
UNION ALL
    -- The writer may change only with a claim whose token is above all earlier ones.
    SELECT format('two workers were active: %s wrote after %s', instance, previous_instance)
    FROM (SELECT instance, token, lag(instance) OVER earlier AS previous_instance,
                 max(token) OVER earlier AS previous_token
          FROM worker_writes
          WINDOW earlier AS (ORDER BY id ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)) AS writes
    WHERE instance <> previous_instance AND (token > previous_token) IS NOT TRUE;

-- Empty once the clients have stopped and the worker is idle.
CREATE VIEW final_violations (description) AS
    SELECT format('the money does not add up: %s cents captured, expected %s', captured, paid)
    FROM (SELECT sum(cents) AS captured FROM charges WHERE state = 'captured') AS charge_total,
         (SELECT sum(cents) AS paid FROM orders WHERE charge IS NOT NULL) AS order_total
    WHERE captured IS DISTINCT FROM paid
UNION ALL
    TABLE violations;

-- The schedule is too weak if any count is 0.
CREATE VIEW coverage (name, count) AS VALUES
    ('paid orders', (SELECT count(charge) FROM orders)),
    ('expired orders', (SELECT count(*) FROM orders WHERE expired)),
    ('voided charges', (SELECT count(*) FROM charges WHERE state = 'voided')),
    ('incomplete payments', (SELECT count(DISTINCT reference) FROM incomplete_payments)),
    ('changes of leader', (SELECT count(DISTINCT token) - 1 FROM worker_writes));
