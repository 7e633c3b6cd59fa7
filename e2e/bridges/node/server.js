// Logs each error that it is given, from one statement, through winston's bridge to the OpenTelemetry SDK.
// Usage: node server.js OTLP_URL ERROR...
const { logs } = require('@opentelemetry/api-logs');
const { OTLPLogExporter } = require('@opentelemetry/exporter-logs-otlp-http');
const { resourceFromAttributes } = require('@opentelemetry/resources');
const { LoggerProvider, SimpleLogRecordProcessor } = require('@opentelemetry/sdk-logs');
const { OpenTelemetryTransportV3 } = require('@opentelemetry/winston-transport');
const winston = require('winston');

const [url, ...causes] = process.argv.slice(2);
logs.setGlobalLoggerProvider(new LoggerProvider({
  resource: resourceFromAttributes({ 'service.name': 'game-server' }),
  processors: [new SimpleLogRecordProcessor({ exporter: new OTLPLogExporter({ url }) })],
}));
const logger = winston.createLogger({ transports: [new OpenTelemetryTransportV3()] });
for (const cause of causes) {
  logger.error('request failed', { err: new Error(cause) });
}
