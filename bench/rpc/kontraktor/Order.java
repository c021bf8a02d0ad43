package bench;

import java.io.Serializable;
import java.util.Arrays;

/** The order of ../order.h. The map is an array of keys and values, which is quicker. */
public final class Order implements Serializable {
    public enum Priority { STANDARD, EXPRESS, OVERNIGHT }

    public static final class Line implements Serializable {
        String sku;
        String title;
        int quantity;
        double price;

        Line(String sku, String title, int quantity, double price) {
            this.sku = sku;
            this.title = title;
            this.quantity = quantity;
            this.price = price;
        }
    }

    public static final class Receipt implements Serializable {
        long id;
        double total;
        double[] amounts;
    }

    /** Receipts repeat every eight orders, but for the id. */
    private static final Receipt[] EXPECTED = new Receipt[8];

    static {
        Arrays.setAll(EXPECTED, n -> new Order(n).receipt());
    }

    long id;
    String customer = "Zoë Müller-Lindström";
    Priority priority;
    String coupon = "WINTER-15";
    String[] attributes = {"channel", "web", "currency", "EUR", "warehouse", "rotterdam-2"};
    Line[] lines;

    Order(long n) {
        int base = (int) (n & 7);
        id = n;
        priority = (n & 1) == 0 ? Priority.STANDARD : Priority.EXPRESS;
        lines = new Line[] {
            new Line("KB-1042-BLK", "Mechanical keyboard", base + 1, 89.99),
            new Line("MS-2210-GRY", "Wireless mouse", base + 2, 24.95),
            new Line("CB-0307-2M", "USB-C cable, braided, 2 m", base + 3, 9.49),
            new Line("MN-2701-QHD", "27-inch monitor with adjustable stand", base + 4, 279.01),
            new Line("LP-0088-WHT", "Desk lamp", base + 5, 34.9),
        };
    }

    Receipt receipt() {
        int fee = priority.ordinal() + customer.charAt(0) + (coupon == null ? 0 : coupon.charAt(0));
        for (String text : attributes)
            fee += text.charAt(0);
        Receipt receipt = new Receipt();
        receipt.id = id;
        receipt.amounts = new double[lines.length];
        for (int i = 0; i < lines.length; i++) {
            fee += lines[i].sku.charAt(0) + lines[i].title.charAt(0);
            receipt.amounts[i] = lines[i].quantity * lines[i].price;
            receipt.total += receipt.amounts[i];
        }
        receipt.total += fee;
        return receipt;
    }

    static boolean isRight(Receipt receipt, long n) {
        Receipt expected = EXPECTED[(int) (n & 7)];
        return receipt.id == n && receipt.total == expected.total
            && Arrays.equals(receipt.amounts, expected.amounts);
    }
}
