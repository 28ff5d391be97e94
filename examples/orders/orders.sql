CREATE TABLE orders (
    order_id TEXT PRIMARY KEY,
    email TEXT NOT NULL COLLATE NOCASE,
    item TEXT NOT NULL,
    cents INTEGER NOT NULL,
    placed TEXT NOT NULL,
    status TEXT NOT NULL CHECK (status IN ('shipped', 'delivered', 'refunded')),
    refund_reason TEXT
);

INSERT INTO orders (order_id, email, item, cents, placed, status) VALUES
    ('ORD-1001', 'ana@example.com', 'kettle', 3990, '2026-03-02', 'delivered'),
    ('ORD-1002', 'ana@example.com', 'teapot', 2450, '2026-03-09', 'delivered'),
    ('ORD-1003', 'ana@example.com', 'tea towels', 1200, '2026-03-20', 'shipped'),
    ('ORD-1004', 'ben@example.com', 'coffee grinder', 8900, '2026-02-14', 'refunded'),
    ('ORD-1005', 'ben@example.com', 'filter papers', 475, '2026-03-11', 'delivered');
