-- What analysts ask beyond sums by a dimension.

-- name: margin-by-brand
SELECT p.brand, round(avg((s.unit_price - p.list_price) / p.list_price), 4) FROM dwh.sales s JOIN erp.products p USING (product_id)
WHERE s.sold_on >= DATE '2025-09-01' GROUP BY 1;

-- name: quartiles-by-segment
SELECT c.segment, percentile_disc(ARRAY[0.25, 0.75]) WITHIN GROUP (ORDER BY s.unit_price) FROM dwh.sales s JOIN crm.customers c USING (customer_id)
WHERE s.sold_on BETWEEN DATE '2024-02-01' AND DATE '2024-05-31' GROUP BY 1;

-- name: spread-by-region
SELECT st.region_id, stddev_pop(s.quantity), var_samp(s.discount) FROM dwh.sales s JOIN erp.stores st USING (store_id) WHERE s.sold_on < DATE '2023-10-01' GROUP BY 1;

-- name: old-and-new-stores
SELECT date_trunc('month', s.sold_at), sum(s.unit_price) FILTER (WHERE st.opened < DATE '2015-01-01'), sum(CASE WHEN st.area_m2 > 1000 THEN s.quantity ELSE 0 END)
FROM dwh.sales s JOIN erp.stores st USING (store_id) WHERE s.sold_on >= DATE '2024-07-01' GROUP BY 1;

-- name: search-either-name
SELECT count(*), sum(s.quantity) FROM dwh.sales s JOIN crm.customers c USING (customer_id) JOIN erp.products p USING (product_id)
WHERE c.name ILIKE '%silva 12%' OR p.name ILIKE '%oak lamp 3%';

-- name: returned-share
SELECT s.quantity, count(r.sale_id), count(*) FROM dwh.sales s LEFT JOIN erp.returns r USING (sale_id) GROUP BY 1;

-- name: oldest-of-a-category ordered
SELECT s.sale_id, p.name, st.name FROM dwh.sales s JOIN erp.products p USING (product_id) JOIN erp.stores st USING (store_id)
WHERE p.category = 'Kitchen' ORDER BY s.sale_id LIMIT 200;

-- name: ticket-page ordered
SELECT t.ticket_id, (SELECT count(*) FROM dwh.sales s WHERE s.customer_id = t.customer_id) FROM crm.tickets t ORDER BY t.ticket_id LIMIT 25 OFFSET 50;

-- name: last-three-sales
SELECT c.name, l.sale_id FROM crm.customers c,
  LATERAL (SELECT sale_id FROM dwh.sales s WHERE s.customer_id = c.customer_id ORDER BY sale_id DESC LIMIT 3) l WHERE c.customer_id BETWEEN 500 AND 540;

-- name: running-share
SELECT category, month, round(units / sum(units) OVER (PARTITION BY month), 5) FROM (
  SELECT p.category, extract(month FROM s.sold_on) AS month, sum(s.quantity) AS units FROM dwh.sales s JOIN erp.products p USING (product_id)
  WHERE s.sold_on < DATE '2024-01-01' GROUP BY 1, 2) m;

-- name: receipts-as-json
SELECT s.store_id, s.sold_on, json_agg(json_build_object('id', s.sale_id, 'sku', p.sku) ORDER BY s.sale_id) FROM dwh.sales s JOIN erp.products p USING (product_id)
WHERE s.sold_on BETWEEN DATE '2024-03-01' AND DATE '2024-03-20' GROUP BY 1, 2;

-- name: mailing-list
SELECT initcap(split_part(c.name, ' ', 1)), to_char(s.sold_on, 'FMMonth DD, YYYY'), to_char(s.unit_price * s.quantity, 'FM9,990.00')
FROM dwh.sales s JOIN crm.customers c USING (customer_id) WHERE s.sold_on BETWEEN DATE '2023-05-01' AND DATE '2023-06-15';
