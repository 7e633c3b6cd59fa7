// Fails with a chain of causes, each too long for an alert.
public class Deep {
    static RuntimeException down(int depth, String message, Throwable cause) {
        return depth == 0 ? new IllegalStateException(message, cause) : down(depth - 1, message, cause);
    }

    public static void main(String[] args) {
        RuntimeException root = down(900, "ledger is corrupt", null);
        root.addSuppressed(down(300, "close failed", down(200, "socket closed", null)));
        throw down(500, "payout failed", down(700, "query failed", root));
    }
}
