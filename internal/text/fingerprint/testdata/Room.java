public class Room {
    static void seat(String n) { throw new IllegalStateException("no seat " + n); }
    static void join(String n) { seat(n); }
    static void swap(String n) { seat(n); }
    static void tick(String action, String n) {
        try {
            if (action.equals("join")) join(n); else swap(n);
        } catch (Exception cause) {
            throw new RuntimeException("tick failed", cause);
        }
    }
    public static void main(String[] args) { tick(args[0], args[1]); }
}
