import unittest

from prices import discounted


class Discounts(unittest.TestCase):
    def test_half_price(self):
        self.assertEqual(discounted(2000, 50), 1000)

    def test_ten_percent_off(self):
        self.assertEqual(discounted(2000, 10), 1800)
