export const mounted = (instance) => ({ size: '4Gi', attach: { instance }, mount: { path: '/data' } });
