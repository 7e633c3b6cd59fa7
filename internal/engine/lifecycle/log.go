package lifecycle

import "go.uber.org/zap"

// DebugLog returns a [Settings.Log] that writes each decision at the debug level.
func DebugLog(logger *zap.Logger) func(string, Decision) {
	return func(key string, d Decision) {
		if entry := logger.Check(zap.DebugLevel, "Decided"); entry != nil {
			entry.Write(zap.String("incident", key), zap.String("decision", string(d.Kind)), zap.Int64("version", d.Version), zap.String("why", d.Why))
		}
	}
}
